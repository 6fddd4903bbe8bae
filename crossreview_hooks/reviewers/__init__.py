"""The reviewer protocol, and one module a backend."""
