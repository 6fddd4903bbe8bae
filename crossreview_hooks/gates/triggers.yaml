# What selects each built-in gate, in the shape that a team writes under `gates:` (see docs/gates.md).
# A gate's reason comes from the first trigger that matches, so the most telling ones stand first.
# Triggers describe what code does rather than the guard it ought to have: new code never had the guard.

injection:
  triggers:
    - says: builds SQL
      kinds: &running [code, ui, deploy, unknown]
      lines: nearby
      words: sql* nosql hql jpql cypher execute_query raw_query executemany executescript prepare_statement
      regex:
        - '\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \S+ SET|WHERE|ORDER BY|GROUP BY|(ALTER|DROP|CREATE) TABLE)\b'
        - '(?i)["''`]\s*(select\s.*\sfrom|insert into|delete from|update \S+ set|where|order by)\s'
        - '(?i)(\.|->)(query|execute|raw|where|order|having)\w*\(\s*(f["'']|`|\$"|"[^"]*(#\{|\$|" *[+.%]))|\$where'
    - says: runs a command
      kinds: *running
      lines: nearby
      words: >-
        subprocess popen exec execv* execl* spawn_sync shell shlex child_process process_builder process_start proc_open
        passthru cmd cmdline command_line argv escapeshell* shellwords open3
      regex: ['\b(system|spawn)\s*\(|%x[({\[]|\bCommand(::new|Context)?\(']
    - says: builds a command
      kinds: *running
      words: command
    - says: evaluates or deserialises text
      kinds: *running
      words: >-
        eval pickle unpickle* unserialize marshal_load read_object object_input_stream binary_formatter constantize
        render_template_string script_engine xpath ldap jndi document_builder sax etree load_xml import_module
        for_name public_send
      regex: ['(?i)\b(yaml|marshal)\.(unsafe_)?load|new Function\(|\bTemplate\(']
    - says: builds a file path
      kinds: *running
      words: >-
        filepath file_name dirname basename realpath abspath normpath symlink* readlink path_buf traversal extractall
        unzip untar tarfile zip_entry zip_file send_file send_from_directory serve_file fopen read_file write_file
        file_get_contents file_put_contents unlink rmtree remove_all mkdir* file_input_stream file_output_stream
      regex:
        - '(?i)\b(paths?|file)(\.|::)(join|resolve|combine|get|of|clean|new|open|read|expand_path)|\bnew File\(|\bPath\('
        - '(^|[^.\w])open\(|\bos\.(Open|Create|Remove|Rename)|["''/]\.\.["''/\\][^.\w]'
    - says: builds a file path
      kinds: code
      words: path dir directory folder
      beside: file dir directory folder upload
    - &escapes
      says: quotes, escapes or sanitises a value
      kinds: *running
      words: escap* unescap* sanitiz* sanitis* quote quoted unquote* unsafe
    - says: is a script or SQL
      kinds: [shell, sql]
    - says: puts a variable into a command
      kinds: deploy
      regex: ['\$\{\{\s*(github\.(event|head_ref)|inputs)|pull_request_target|\b(curl|wget|eval)\b']
    - says: steers a coding agent
      kinds: instructions
    - &endpoint_name
      says: is named as an endpoint
      kinds: code
      names: route router routing controller endpoint handler middleware servlet resolver webhook urls
    - &endpoint_folder
      says: is named as an endpoint
      kinds: code
      names: api views
    - &auth_name
      says: is named for authentication or access
      kinds: [code, config]
      names: >-
        auth authn authz authentic* authoriz* authoris* oauth* oidc saml sso jwt login signin signup permission rbac acl
        security password credential
    - &input_name
      says: is named for input handling
      kinds: code
      names: validator validation sanitiz* sanitis* upload* form input
    - &endpoint
      says: handles a request
      kinds: code
      regex:
        - '@\w+\.(route|get|post|put|patch|delete|websocket)\(|@(Get|Post|Put|Patch|Delete|Request)(Mapping|\()|@(GET|POST|PUT|DELETE)\b'
        - '(?i)\b(app|router|routes?|server|api|mux|group|[rmeg])(\.|::|->)(map)?(get|post|put|patch|delete|all|any|route|group|handle|handlefunc)\(\s*["''`]/'
        - '#\[(get|post|put|patch|delete|Route)\(|\[(Http(Get|Post|Put|Patch|Delete)|Route)\b|\bRoute::'
        - '\bhttp\.(ResponseWriter|Handle)|\bHttpServletRequest|\(req, res\b|\$_(GET|POST|REQUEST|COOKIE|FILES)\b'
        - '\b(req|request)(\.|->)(args|form|GET|POST|params|query|body|json|files|cookies|get_json|input|getParameter)\b'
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
        admin superuser is_staff role acl rbac forbidden access_denied access_control has_access can_access check_access
        login logged_in logout sign_in signed_in current_user principal tenant jwt allowed_to impersonat* anonymous
    - says: decides who may do what
      kinds: *running
      words: >-
        owner* user_id account_id org_id session grant* revoke* policy visible visibility allow_list white_list
        deny_list black_list safe_attribute fillable guarded attr_accessible protected_field membership password
        access_token api_key bearer verify_signature hmac chmod setuid sudo can_edit can_view can_read can_write
        can_delete editable deletable
      regex: ['\b(can|cannot)\?|\b40[13]\b']
    - says: looks up a record by its id
      kinds: code
      words: by_id by_uuid by_pk find_one get_object_or_404 find_unique find_or_fail
    - says: changes which rows a query may reach
      kinds: [code, sql]
      words: where scope
      beside: user owner account project org team
    - says: grants access
      kinds: [config, deploy]
      words: >-
        auth authentic* authoriz* oauth* permission privileg* role rbac iam acl principal policy cidr ingress
        security_context run_as_user service_account anonymous public_access
    - *endpoint
    - *auth_name
    - *endpoint_name
    - *endpoint_folder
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
        password passwd passphrase secret credential api_key access_key private_key access_token refresh_token
        auth_token bearer redact* obfuscat* sensitive
    - says: handles a credential
      kinds: *running
      words: >-
        token pwd creds cookie authorization mask* scrub* dsn connection_string database_url db_url encrypt* decrypt*
        cipher hmac md5 sha1 bcrypt salt nonce insecure* reject_unauthorized ssl tls
      regex: ['://[^/\s:]+:[^/\s]+@|\bverify\s*=\s*False|\bMath\.random\(']
    - says: logs or reports a value that may hold a secret
      kinds: *running
      regex:
        - '(?i)\b_?(log|logger|logging|console|slog|_log)(\(\))?(\.|->|::)\w+[ (]|\b(e?print|f?printf|println|var_dump|puts|echo)\b'
        - '\b(debug|info|warn|error|trace|panic|err|bail)!\(|\b(Write(Line|Error)?|write(ln|Error)|Errorf|NSLog|syslog)\('
        - '\b(raise|throw)\b.*(["''`] *[+.%,]|\$\{|#\{|\bf["''])'
      beside: >-
        url uri header request req body payload config env environ command cmd args argv params token cookie
        session user key input
    - *escapes
    - says: reads the environment
      kinds: *running
      words: getenv environ dotenv lookup_env environment_variable
      regex: ['\b(process|meta)\.env\b|\bENV(\[|\.fetch)|\benv(::var|\()|\$_(ENV|SERVER)\b']
    - &configures
      says: is configuration, environment or deployment
      kinds: [config, deploy, dependencies, instructions, shell]
    - *endpoint
    - *auth_name
    - *endpoint_name
    - *endpoint_folder
    - *input_name
    - *cannot_tell

input:
  triggers:
    - says: writes markup
      kinds: *running
      lines: nearby
      words: html html_safe mark_safe xss csrf xsrf cors sanitiz* sanitis* content_tag link_to markup htmlspecialchars
    - says: writes markup
      kinds: *running
      words: href markdown render iframe csp content_security_policy jquery
      regex: ['</(a|b|p|div|span|li|td|tr|script|h\d|pre|code|option)>|<(a|img|div|span|input|script) ']
    - says: redirects, or trusts an address
      kinds: *running
      words: redirect* referer referrer origin same_site urlparse parse_url url_parse hostname return_url next_url
    - says: reads or validates outside input
      kinds: *running
      words: >-
        validat* is_valid untrusted user_input form_data form_value query_string query_param search_params multipart
        upload* request_body request_param path_variable from_body get_argument cookie header content_type
        stdin deserializ* unmarshal* proto
      regex:
        - '\bparams(\[|\.(require|permit|fetch))|\b(req|request)(\.|->)\w|\b(JSON\.parse|json\.loads?|json_decode)\('
    - says: copies into a buffer
      kinds: native
      words: memcpy memmove strcpy strncpy strcat sprintf snprintf sscanf scanf gets recv* fread alloca buf buffer len
    - *escapes
    - &is_ui
      says: is user interface
      kinds: ui
    - *endpoint
    - *input_name
    - *auth_name
    - *endpoint_name
    - *endpoint_folder
    - *cannot_tell

performance:
  triggers:
    - &queries
      says: queries a database
      kinds: [code, sql]
      words: >-
        query queries queryset sql find_all find_by find_many find_one find_each fetchall preload* prefetch* eager*
        lazy* joinedload selectinload select_related has_many belongs_to relationship one_to_many many_to_one pluck
        create_index add_index paginat* cursor
      regex:
        - '\b(SELECT|INSERT INTO|DELETE FROM|WHERE|JOIN|ORDER BY|GROUP BY)\b'
        - '(\.|->|::)([wW]here|joins|includes?|Include|objects)[(.]|\b(db|DB|session|conn)\.\w+\('
    - &loops
      says: loops over data
      kinds: code
      lines: nearby
      regex:
        - '^\s*(\w+: )?(async )?(for|foreach|while|until|loop)\b[^.]|\bfor \w+(, \w+)* in\b'
        - '\.(each\w*|for_?[eE]ach|map|flat_?[mM]ap|reduce|collect|stream|iter|into_iter|times)\b ?[({d]'
    - &bulk
      says: handles bulk data or memory
      kinds: code
      words: >-
        cache* memoiz* batch* bulk chunk* buffer read_all read_to_end read_to_string readlines to_list to_array sort
        sorted clone deepcopy deep_copy concat filter uniq* distinct in_array array_merge array_filter array_map index_of
        hash_map weak_map weak_ref evict* pool malloc calloc realloc sleep mutex synchronized set_interval
        add_event_listener bytes
      regex: ['\.read\(\)|\[\]byte\(|\bnew (Map|Set)\(|\.(all|to_a|select|detect|any\?|include\?|contains)\b']
    - &data_name
      says: is named for data access
      kinds: [code, sql]
      names: db database model query queries repository repositories dao mapper migration migrate schema orm cache batch bulk etl
    - &is_sql
      says: is SQL
      kinds: sql

logic:
  triggers:
    - says: changes a condition
      kinds: [code, ui]
      regex: ['^\W*(if|elif|elsif|else if|unless|switch|case|when|match|guard)\b']
    - *queries
    - *loops
    - says: is program logic
      kinds: code
    - *is_sql
    - *cannot_tell

error:
  triggers:
    - says: raises or handles an error
      kinds: &fallible [code]
      lines: nearby
      words: try catch except rescue finally retry retries retrying recover errno rollback reject
    - says: raises or handles an error
      kinds: *fallible
      words: >-
        err error exception raise throw fail* panic unwrap abort* cancel* timeout backoff ensure defer fatal die
        exit_code return_code status_code
    - says: runs work that can fail later
      kinds: *fallible
      words: await async promise then future goroutine thread spawn callback emit subscribe
      regex: ['\bgo (func|\w+[.(])']
    - says: calls something that can fail
      kinds: *fallible
      words: >-
        fetch urlopen axios http_client socket connect close open fopen read_file write_file subprocess popen exec
        execute transaction commit parse_int atoi malloc download* unlink
      regex: ['\b(requests|httpx|http|client|fs|os|shutil|File|Files)\.[a-zA-Z_]+\(|\b(JSON\.parse|json\.loads?)\(']
    - says: is a script, which goes on after a failed command
      kinds: shell

flow:
  triggers:
    - says: is renamed or deleted, and others may refer to it
      status: [renamed, deleted]
    - says: changes its file mode
      status: mode
    - *configures
    - says: changes a schema or stored data
      kinds: sql
    - says: is business logic that other code relies on
      kinds: code

pattern:
  triggers:
    - says: is a new module
      kinds: code
      status: added
    - says: adds a public name
      kinds: code
      lines: added
      regex:
        - '^(export |pub |public |(async )?def [a-zA-Z]|class [A-Z]|module [A-Z]|func (\([^)]*\) )?[A-Z]|type [A-Z]|fun |function |interface )'
    - *is_ui

test:
  triggers:
    - says: deletes tests
      kinds: test
      status: deleted
    - says: skips or narrows a test
      kinds: test
      lines: added
      regex: ['\b(skip|skipif|skipIf|Skipf?|SkipNow|skipTest|xfail|xit|xdescribe|fit|fdescribe|markTestSkipped)\b|\.only\(|[@\[](Disabled|Ignore|ignore)']
    - says: removes or changes an assertion
      kinds: test
      lines: removed
      words: assert* expect* should* verify require refute* must
    - says: changes behaviour, and no test changes with it
      kinds: code
      without: test
    - says: changes tests alone
      kinds: test
      without: code
