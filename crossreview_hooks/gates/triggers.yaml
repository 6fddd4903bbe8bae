# What selects each built-in gate, in the shape that a team writes under `gates:` (see docs/gates.md).
# A gate's reason comes from the first trigger that matches, so the most telling ones stand first.
# Triggers describe what code does rather than the guard it ought to have: new code never had the guard.
# The more meanings a word has, the closer to the change it must be: `subprocess` counts ten lines away, `header` only in it.
# A changed comment counts as a line ten away does.

injection:
  triggers:
    - says: builds SQL
      kinds: &running [code, template, deploy, unknown]
      lines: nearby
      words: sql nosql hql jpql cypher execute_query query_raw executemany executescript prepare_statement
      regex:
        - &sql '\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \S+ SET|WHERE|JOIN|ORDER BY|GROUP BY|(ALTER|DROP|CREATE) TABLE)\b'
        - &lower_sql '(?i)["''`]\s*(select\s.*\sfrom|insert into|delete from|update \S+ set|where|order by)\s'
        - '(?i)(\.|->)(query|execute|raw|where|order|having)\w*\(\s*(f["'']|`|\$"|"[^"]*(#\{|\$|" *[+.%]))|\$where'
        - '(?i)raw_?query\w*\('  # a call, unlike a URL's `RawQuery`
    - says: runs a command
      kinds: *running
      lines: nearby
      words: >-
        subprocess popen exec execv* execl* spawn_sync shell shlex child_process process_builder process_start_info
        proc_open passthru cmdline command_line escapeshell* shellwords open3
      regex: ['\b(system|spawn)\s*\(|%x[({\[]|\bCommand(::new|Context)?\(|\bProcess\.Start\(']
    - says: builds a command
      kinds: *running
      words: cmd argv
    - says: builds a command
      kinds: code
      words: command
      regex: ['["''`]\s*--?[a-z][\w-]*[ =]["'']?(%[sv]|\$|\{|#\{|["''] *[+.])|["'']--["'']']
    - says: evaluates or deserialises text
      kinds: *running
      lines: adjacent
      words: >-
        eval pickle unpickle* unserialize read_object object_input_stream binary_formatter type_name_handling
        constantize public_send render_template_string script_engine parse_expression spel ognl xpath ldap jndi
        document_builder sax etree load_xml xml_reader xml_input import_module for_name dlopen load_library
      regex: ['(?i)\b(yaml|marshal)\.(unsafe_)?load|new Function\(|\bTemplate\(']
    - says: builds a file path
      kinds: *running
      lines: adjacent
      words: >-
        filepath dirname basename realpath abspath normpath canonicali* canonical_path canonical_file symlink* readlink path_buf
        traversal extractall unzip untar tarfile zip_entry zip_file send_file send_from_directory serve_file fopen
        read_file write_file file_get_contents file_put_contents unlink rmtree remove_all mkdir* file_input_stream
        file_output_stream file_stream create_read_stream create_write_stream
      regex:
        - '(?i)\b(paths?|file)(\.|::)(join|resolve|combine|get|of|clean|new|open|read|expand_path)|\b(File|Path)\('
        - '(^|[^.\w])open\(|\bos\.(Open|Create|Remove|Rename)|["''/]\.\.[/\\]?["'']'
    - says: builds a file path
      kinds: code
      lines: adjacent
      words: path dir directory folder
      beside: file dir directory folder upload open root
    - says: builds a file path
      kinds: *running
      words: file_name
    - &escapes
      says: quotes, escapes or sanitises a value
      kinds: *running
      lines: adjacent
      words: escap* unescap* sanitiz* sanitis* quote quoted quoting unquote*
    - says: is marked as unsafe
      kinds: *running
      words: unsafe
    - says: rewrites quotes or special characters
      kinds: code
      regex: ['(?i)(replace\w*|gsub!?|\.sub|strtr|addc?slashes)\(.*("''"|''"''|''''''|`\$1|\\\\|\\")']
    - says: is a script or SQL
      kinds: [shell, sql]
    - says: puts outside text into a command
      kinds: deploy
      regex: ['\$\{\{\s*(github\.(event|head_ref)|inputs)|pull_request_target|\b(curl|wget|eval)\b']
    - says: runs an install script, or names a package's source
      kinds: dependencies
      words: preinstall postinstall index_url curl wget
      regex: ['\bgit\+\w+:']
    - says: steers a coding agent
      kinds: instructions
    - &handles_request
      says: handles a request
      kinds: code
      regex:
        - '@\w+\.(route|get|post|put|patch|delete|websocket)\(|@(Get|Post|Put|Patch|Delete|Request)(Mapping|\()|@(GET|POST|PUT|DELETE)\b'
        - '(?i)\b(app|router|routes?|server|api|mux|group|[rmeg])(\.|::|->)(map)?(get|post|put|patch|delete|all|any|route|group|handle|handlefunc)\(\s*["''`]/'
        - '#\[(get|post|put|patch|delete|Route)\(|\[(Http(Get|Post|Put|Patch|Delete)|Route)\b|\bRoute::|^\s*(get|post|put|patch|delete)[ (]["'']/'
        - '\bhttp\.(ResponseWriter|Handle)|\b(gin|echo)\.Context\b|\bHttpServletRequest|\(req, res\b|\$_(GET|POST|REQUEST|COOKIE|FILES)\b'
        - '\b(req|request)(\.|->)(args|form|GET|POST|params|query|body|json|files|cookies|get_json|input|getParameter)\b'
    - &endpoint_name
      says: is named as an endpoint
      kinds: code
      names: route router routing controller endpoint handler middleware servlet webhook
    - &endpoint_place
      says: is part of an API
      kinds: endpoint
    - &auth_name
      says: is named for authentication or access
      kinds: [code, config]
      names: >-
        auth authn authz authentic* authoriz* authoris* oauth* oidc saml sso jwt login signin signup permission rbac acl
        security password credential
    - &input_name
      says: is named for input handling
      kinds: code
      except_kinds: ui  # a form on a page gets `input` anyway
      names: validator validation sanitiz* sanitis* upload* form input
    - &cannot_tell
      says: "is of no known kind: cannot tell what it does"
      kinds: unknown

auth:
  triggers:
    - says: deals with identity or permission
      kinds: *running
      lines: nearby
      words: >-
        auth authn authz authentic* authoriz* authoris* unauthoriz* unauthentic* oauth* permission permit* privileg*
        admin superuser is_staff role acl rbac forbidden access_denied access_control access_level access_mode
        has_access can_access check_access login logged_in logout sign_in signed_in current_user principal tenant jwt
        allowed_to impersonat* anonymous
    - says: decides who may do what
      kinds: *running
      lines: adjacent
      words: >-
        owner* user_id account_id org_id organization_id team_id customer_id author_id created_by grant* revoke*
        is_private is_public allow_list white_list deny_list black_list safe_attribute fillable guarded attr_accessible
        protected_field membership collaborator guest banned suspended ability entitlement perm password otp totp mfa
        two_factor access_token api_token api_key bearer verify_token verify_signature hmac secure_compare
        compare_digest constant_time* chmod setuid sudo can_edit can_view can_read can_write can_delete can_manage
        can_activate user_can editable deletable allow_any
      regex: ['\b(can|cannot)[?(]|\b40[13]\b']
    - says: decides who may do what
      kinds: *running
      words: session policy visible visibility member capabilit* claim
    - says: looks up a record by its id
      kinds: code
      words: by_id by_uuid by_pk find_one get_object_or_404 find_unique find_or_fail
    - says: changes which rows a query may reach
      kinds: code
      lines: adjacent
      words: where scope queryset filter_by
      beside: user owner account project org team
    - says: grants access
      kinds: [config, deploy]
      words: >-
        auth authentic* authoriz* oauth* permission privileg* role rbac iam acl principal policy cidr ingress
        security_context run_as_user service_account anonymous public_access
    - *handles_request
    - *auth_name
    - says: is named for users, sessions or policies
      kinds: code
      names: user account session token policy policies guard ability role admin member access
    - *endpoint_name
    - *endpoint_place
    - *input_name
    - *cannot_tell

secrets:
  triggers:
    - says: holds a masked secret
      regex: ['\[MASKED:']
    - says: handles a credential
      kinds: *running
      lines: nearby
      words: >-
        password passwd passphrase secret credential api_key access_key private_key signing_key master_key access_token
        refresh_token auth_token bearer redact* obfuscat* sensitive
    - says: handles a credential
      kinds: *running
      lines: adjacent
      words: >-
        pwd creds cookie authorization userinfo scrub* filter_parameter dsn connection_string database_url db_url ssn
        credit_card card_number encrypt* decrypt* cipher hmac bcrypt salt nonce insecure* reject_unauthorized
      regex: [&url_password '://[^/\s:]+:[^/\s]+@', '\bverify\s*=\s*False|\bMath\.random\(']
    - says: handles a credential
      kinds: *running
      words: token mask* md5 sha1 ssl tls
    - says: sets a credential
      lines: added
      regex: [*url_password, '(?i)(password|secret|token|api_?key)["'']?\s*[:=]\s*["''][\w+/=-]{12}']
    - says: logs or reports a value that may hold a secret
      kinds: *running
      regex:
        - '(?i)(\b|_)(log|logger|logging|console|slog|klog|logrus)(\(\))?(\.|->|::)\w+[ (]|\b(e?print|f?printf|println|var_dump|puts|echo)\b'
        - '\b(debug|info|warn|error|trace|panic|err|bail)(!|f|Enabled)?\(($|[^"]|"[^"]*([$%{\\]|"($|[^)])))'  # not a fixed text
        - '\b(Write(Line|Error)|write(ln|Error)|Errorf|NSLog|syslog)\('
        - '\b(raise|throw)\b.*(["''`] *[+.%,]|\$\{|#\{|\bf["''])'
      beside: >-
        url uri header request req response body payload config settings env environ command cmd args argv params token
        cookie session user input connection
    - says: turns an object into text
      kinds: code
      lines: adjacent
      regex: ['\bdef (__repr__|inspect)\b|\bString toString\(|\bstring ToString\(|\) String\(\) string|@ToString']
    - says: sanitises a value
      kinds: *running
      lines: adjacent
      words: sanitiz* sanitis*
    - &reads_environment
      says: reads the environment
      kinds: *running
      words: getenv environ dotenv lookup_env environment_variable env_var expandvars expand_env
      regex: ['\b(process|meta)\.env\b|\bENV(\[|\.fetch)|\benv(::var|\()|\$_(ENV|SERVER)\b']
    - &configures
      says: is configuration, environment or deployment
      kinds: [config, deploy, shell]
    - *handles_request
    - *auth_name
    - *endpoint_name
    - *endpoint_place
    - *input_name
    - *cannot_tell

input:
  triggers:
    - says: writes markup, or guards against forged content
      kinds: *running
      lines: nearby
      words: mark_safe xss csrf xsrf cors forgery sanitiz* sanitis* content_tag link_to markup htmlspecialchars
    - says: writes markup
      kinds: code
      lines: adjacent
      words: href markdown render iframe csp content_security_policy jquery
      regex:
        - '(?i)(^|[^.])html|html($|[^"''#])'  # unless it ends a file's name
        - '(^|[^.\w])(h|raw|esc_\w+)\(|\.(raw|Raw)\b'
        - '</(a|b|p|div|span|li|td|tr|script|h\d|pre|code|option)>|<(a|img|div|span|input|script) '
    - says: redirects, or trusts an address
      kinds: code
      lines: adjacent
      words: >-
        redirect* referer referrer origin same_site urlparse urlsplit parse_url url_parse hostname loopback
        forwarded remote_addr return_url next_url
    - says: reads or validates outside input
      kinds: code
      lines: adjacent
      words: >-
        validat* is_valid is_safe untrusted user_input form_data form_value query_string query_param search_params
        multipart upload* request_body request_param path_variable from_body get_argument cookie deserializ* unmarshal*
      regex:
        - '\bparams(\[|\.(require|permit|fetch))|\b(req|request)(\.|->)\w|\b(JSON\.parse|json\.loads?|json_decode)\('
    - says: parses or bounds data
      kinds: code
      words: >-
        parse_int atoi decode* urldecode max_length max_size too_large too_long malformed invalid url uri header
        content_type content_length stdin scheme
    - &matches_text
      says: matches text against a pattern
      kinds: code
      words: regex regexp preg fullmatch must_compile
      regex: ['\bre\.(compile|match|search|sub|split|findall)\(|\bPattern\.(compile|matches)|=~|%r[{(]|[(=,] ?/[\^\[(\\].*/']
    - says: sets keys that a caller may choose
      kinds: code
      words: has_own setattr deep_merge merge_deep
      regex: ['__proto__|["'']prototype["'']']
    - says: copies into a buffer
      kinds: native
      lines: adjacent
      words: memcpy memmove strcpy strncpy strcat sprintf snprintf sscanf scanf gets recv* fread alloca buf
    - says: reads a number, or measures or compares memory
      kinds: native
      words: buffer len memcmp strtol strtoul strtoll strtoull atol
    - *escapes
    - says: is user interface
      kinds: ui
    - says: prepares text for display or parses it
      kinds: code
      names: view helper presenter serializer render* template formatter markup markdown html parser request
    - *handles_request
    - *input_name
    - *auth_name
    - *endpoint_name
    - *endpoint_place
    - *cannot_tell

performance:
  triggers:
    - &queries
      says: queries a database
      kinds: &computing [code, template, unknown]
      lines: nearby
      words: >-
        queries queryset sql find_all find_by find_many find_one find_each fetchall preload* prefetch* eager*
        lazy* joinedload selectinload select_related has_many belongs_to relationship one_to_many many_to_one pluck
        create_index add_index db_index paginat* per_page page_size cursor
      regex:
        - *sql
        - *lower_sql
        - '(\.|->|::)([wW]here|joins|Include|objects)[(.]|\bincludes\(:|\b(db|DB|conn)\.\w+\('
    - says: queries a database
      kinds: *computing
      words: query by_id
    - &loops
      says: loops over data
      kinds: *computing
      lines: enclosing
      regex:
        - '^\s*(\w+: |async |\{%-? |@)?(for|foreach|while|until|loop)\b(\s*\(|.*[{:<>=]|.* do\b|.* in )|\bfor \w+(, \w+)* in\b'
        - '(\.|->)(each\w*|[fF]or_?[eE]ach|map|flat_?[mM]ap|reduce|collect|stream|iter|into_iter|times)\b ?[({d]'
        - '\{\{-? *(range|#each)\b'
    - &bulk
      says: handles bulk data or memory
      kinds: *computing
      lines: adjacent
      words: >-
        cache* memoiz* lru evict* batch* bulk chunk* buffer read_all read_to_end read_to_string readlines to_list
        to_array to_vec sort sorted deepcopy deep_copy uniq* distinct group_by flatten array_merge array_filter array_map
        hash_set hash_map weak_map weak_ref string_builder malloc calloc realloc alloc* with_capacity memory leak*
        recurs* walk file_get_contents read_file read_text get_contents byte_array
      regex: ['\.read\(\)|\[\]byte\(|\bbyte\[\]|\bnew (Map|Set)\(|\.(all|to_a|select|Select)\b']
    - says: searches, copies or grows a collection
      kinds: *computing
      words: bytes clone concat in_array index_of array_list pool stream
      regex:
        - '\.(detect|include\?|contains|Contains)\b'
        - '(\.|->)(filter|filter_\w+|find|findIndex|includes|some|every|any\??|count|index|keys|values|entries|slice|splice|copy|dup|shift|unshift|push|append|extend|put|addAll)\b'
        - '\b(append|filter|list|dict|set|sum|copy|make|count|array_\w+)\(|[\[{] ?\.\.\.\w'
    - says: is named for work that repeats
      kinds: code
      names: worker job thread scheduler queue stream pool indexer search export* import* sync parser loader
    - says: frees memory
      kinds: native
      regex: ['(?i)\b\w*free\w*\(']
    - says: compresses, derives a key or queues work
      kinds: code
      words: zlib gzip deflate compress* decompress* bcrypt scrypt pbkdf2 argon2 queue
    - says: waits, locks or keeps a listener
      kinds: code
      lines: adjacent
      words: >-
        sleep mutex synchronized semaphore parallel* concurren* throttl* debounce set_interval add_listener
        add_event_listener remove_listener remove_event_listener use_memo use_effect perf performance
        slow* expensive optimiz*
    - *matches_text
    - &data_name
      says: is named for data access
      kinds: code
      names: db database model query queries repository repositories dao mapper migration migrate orm cache batch bulk etl
    - &is_sql
      says: is SQL
      kinds: sql

logic:
  triggers:
    - says: changes a condition
      kinds: [code, template, deploy]
      regex: ['^[\s{}<%@#-]*(if|elif|elsif|else if|unless|switch|case|when|match|guard)\b']
    - *queries
    - *loops
    - *bulk
    - says: is program logic
      kinds: code
    - says: steers a coding agent
      kinds: instructions
    - *cannot_tell

error:
  triggers:
    - says: raises or handles an error
      kinds: &fallible [code, unknown]
      lines: enclosing
      words: try catch except rescue finally retry retries retrying recover errno rollback reject throw raise
      regex: ['\berr [!=]= nil\b']
    - says: raises or handles an error
      kinds: *fallible
      lines: adjacent
      words: >-
        err exception panic unwrap abort* cancel* timeout backoff defer fatal die exit_code return_code status_code
      regex: ['^\s*ensure\s*$|\bensure!\(']
    - says: raises or handles an error
      kinds: *fallible
      words: error fail*
    - says: runs work that can fail later
      kinds: *fallible
      lines: adjacent
      words: await async promise goroutine spawn
      regex: ['\bgo (func|\w+[.(])|(\.|->)then\(']
    - says: runs work that can fail later
      kinds: *fallible
      words: future thread callback emit subscribe
    - says: calls something that can fail
      kinds: *fallible
      lines: adjacent
      words: >-
        fetch urlopen axios http_client rest_template create_client socket connect close dispose shutdown acquire flush
        fopen read_file write_file subprocess popen exec execute transaction parse_int atoi malloc download* unlink
      regex:
        - '\b(requests|httpx|http|client|fs|shutil|File|Files)\.[a-zA-Z_]+\(|\.([pP]arse|loads?|[cC]ommit)\(|\bjson_decode\(|\)\?[;.]|\.ok\(\)|^\s*(let )?_ :?= '
        - '(\b|_)[oO]pen\w*[(!]'
    - says: reaches a store or another system
      kinds: code
      regex:
        - '(?i)(\.|->|::)(save|create|destroy|delete|insert|update|upsert|query|send|publish|wait)\w*[(!]'
        # These begin many harmless names too, such as `startsWith` and `WriteRune`.
        - '(?i)(\.|->|::)(request|post|read|write|run|start|stop)(_\w+|all\w*|async|file\w*|dir\w*|line|full|to|from|at)?[(!]'
    - says: is a script, which goes on after a failed command
      kinds: shell

flow:
  triggers:
    - *reads_environment
    - says: is renamed or deleted, and others may refer to it
      status: [renamed, deleted]
    - says: changes its file mode
      status: mode
    - *configures
    - says: changes dependencies or packaging
      kinds: dependencies
    - says: configures a development tool
      kinds: tooling
    - says: changes a schema or stored data
      kinds: sql
    - says: is business logic that other code relies on
      kinds: code
    - says: steers a coding agent
      kinds: instructions

pattern:
  triggers:
    - says: is a new module
      kinds: code
      status: added
    - says: adds a public name
      kinds: code
      except_kinds: tooling
      lines: new
      regex:
        - '^\s*pub (async |unsafe |const )*(fn|struct|enum|trait|mod|type) |^\s*public [^=]*(\(|\b(class|interface|enum|record|struct) )'
        - '^\s*export |^\s{0,4}((async )?def [a-zA-Z]|fun )|^(module\.)?exports\b'
        - '^((data|abstract|final) )?(class|module|interface|type) [A-Z]|^func (\((\w+ )?\*?[A-Z][^)]*\) )?[A-Z]|^function '
    - says: is user interface
      kinds: ui
      except_kinds: translation

test:
  triggers:
    - says: deletes tests
      kinds: test
      status: deleted
    - says: skips or narrows a test
      kinds: test
      lines: added
      regex:
        - '\b(skip|skipif|skipIf|skipUnless|Skipf?|SkipNow|skipTest|xfail|xit|xtest|xdescribe|fdescribe|markTestSkipped)\b'
        - '\.only\(|^\s*fit\(|[@\[](Disabled|Ignore|ignore)'
    - says: removes or changes an assertion
      kinds: test
      lines: removed
      words: assert* expect* should* verify refute* must raises fatal errorf
      regex: ['\brequire\.[A-Z]|\b(def test_|func Test|@Test\b)|^\s*(it|test)[ (]["''`]']
    - says: changes behaviour, and no test changes with it
      kinds: code
      lines: added
      regex:  # a case to test: a function, a branch, a loop, a result, a comparison or a sum
        - '^[\s}]*(if|elif|elsif|else|unless|switch|case|when|match|guard|for|foreach|while|until|try|catch|except|rescue)\b'
        - '^\s*(return|raise|throw|yield|break|continue)\b|^[\w\s]*\b(def|func|function|fn|fun) |=>'
        - '^\s*[^\s#/*].*([=!<>]=| [-+*/%<>?] | [-+*/]= |&&|\|\|| (and|or|not|if|unless) |\) ?\{\s*$)'
      without: test
      paths: ['*', '!*.d.ts', '!*.d.[cm]ts', '!*.pyi']  # declarations do not run
      except_kinds: [config, deploy, dependencies, sql, tooling, translation]  # unit tests seldom reach these
    - says: changes tests alone
      kinds: test
      without: code
