# The built-in gates, in report order. What selects each is in triggers.yaml.
injection:
  label: Security:Injection
  step: Security
  skip_reason: no SQL, command, path or evaluated text in the change
  checklist: >-
    Follow each outside value to where it is interpreted. SQL or NoSQL built from strings, including identifiers,
    ORDER BY and operator objects. Shell strings; arguments that can pose as options. Paths that escape by "..",
    an absolute part, a symlink or an archive entry. eval, templates, unsafe deserialisation, XML entities. Quoting
    meant for another context, or applied before decoding.
auth:
  label: Security:Auth
  step: Security
  skip_reason: no endpoint, identity or permission in the change
  checklist: >-
    Who can reach each changed entry point? Compare its guards with its siblings'. Lookups by id not scoped to the
    caller's user or tenant. A check on the wrong subject, after the effect, or failing open. Escalation through
    writable role or owner fields, a wider allow-list, or a bulk or export path. Sessions and tokens: signature,
    expiry, revocation, constant-time comparison. Over-broad CI or cloud permissions.
secrets:
  label: Security:Secrets
  step: Security
  skip_reason: no credential, configuration or logged value in the change
  checklist: >-
    Hard-coded or default credentials. Secrets or personal data reaching logs, errors, responses, URLs, command lines,
    caches, images or client bundles, often inside a whole request, header map, config object or connection string.
    Redaction that misses a form. Guessable randomness, weak hashing, TLS checks turned off, key files that others can
    read.
input:
  label: Security:Input
  step: Security
  skip_reason: no outside input, markup or redirect in the change
  checklist: >-
    Outside data used before its type, range, length and format are checked on the server, or checked before it is
    normalised. XSS: raw HTML, values marked safe, script URLs, the wrong escaping for an attribute or script. CSRF and
    state changes on GET; loose CORS or origin checks. Open redirects and fetches of a caller's URL (//host,
    backslashes). Uploads, prototype pollution, unanchored or backtracking regexes.
performance:
  label: Performance
  step: Performance
  skip_reason: no query, loop or bulk data in the change
  checklist: >-
    Judge at production size, and name the size that hurts. N+1: a query, request or lazy association per item. Heavy
    or invariant work in a loop; scans, copies or concatenation that make it quadratic. Queries with no limit or index.
    Whole bodies, files or tables read into memory. Caches, maps and listeners that only grow. Blocking calls on an
    event loop or under a lock; migrations that lock a large table.
logic:
  label: Logic
  step: Logic
  skip_reason: no program logic in the change
  checklist: >-
    Run the code in your head on edge cases: empty, one, last, zero, negative, duplicate, null or missing. Off-by-one,
    inverted conditions, precedence, the wrong variable. Types: coercion, overflow, rounding, units, time zones,
    encodings. Races: check-then-act, shared mutable state, a missing await or lock. Memory lifetime and bounds. What
    did each removed line guarantee, and who still relies on it?
error:
  label: Error
  step: Logic
  skip_reason: no error handling or call that can fail in the change
  checklist: >-
    Make each call fail, hang or be cancelled, and see what state is left. Errors that are ignored, swallowed, reported
    as success, or caught too broadly or narrowly. Unobserved promises and tasks. Locks, files and transactions not
    released; half-finished writes. Missing timeouts. Retries with no cap or backoff, or of an action that is not
    idempotent. Cleanup that hides the first error.
flow:
  label: Flow
  step: Flow
  skip_reason: no data flow, contract or configuration in the change
  checklist: >-
    Trace changed values from source to every consumer, and read the callers. Options or context dropped on the way.
    Environment variables unset or empty, and fallbacks that are wrong in production. API contracts: signatures, keys,
    formats and defaults that other files or clients must match. Schema drift between migration, model and stored data.
    New or upgraded dependencies: the right name and source, and breaking changes. Can old and new versions run
    together, and can this be rolled back?
pattern:
  label: Pattern
  step: Flow
  skip_reason: no new module, public name or UI in the change
  checklist: >-
    Compare with the neighbouring code and the project's written rules. A second copy of an existing helper. A bypassed
    layer, wrapper or shared component; a dependency pointing the wrong way. A registration or step that every sibling
    has and this lacks. UI without its loading, empty and error states or keyboard access. Cite the precedent and the
    harm of departing from it; taste is not a finding.
test:
  label: Test
  step: Flow
  skip_reason: no untested function, branch or result, and no weakened test in the change
  checklist: >-
    Would any test fail if this change were wrong? Name the changed behaviour, boundary or failure path that none
    covers. Assertions removed, loosened or unable to fail; tests skipped; expected values edited to fit a bug. Mocks
    that replace the code under test or behave unlike the real thing. Dependence on time, order or the network.
