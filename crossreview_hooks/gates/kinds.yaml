# The kinds of file that triggers can name: by suffix, or by an RE2 expression on the path with "/" before it.
code:
  suffixes:
    - >-
      py pyi pyx pyw ipynb js jsx mjs cjs ts tsx mts cts coffee vue svelte astro go rb rake ru php phtml inc module
      java kt kts scala groovy clj cljs cs fs vb rs c h cc cpp cxx hh hpp hxx cu m mm swift dart zig nim ex exs erl
      hrl hs ml lua pl pm r jl sol sh bash zsh ksh fish ps1 psm1 bat cmd sql psql pgsql plsql ddl prisma graphql gql
      proto thrift rego jbuilder builder rsb
  paths: ['(?i)(mapper|dao|repository)\.xml$']
endpoint:
  paths:
    - '(?i)/(apis?|rest|rpc|graphql)(/v\d+)?(/[^/]+)?(/[^/]+)?\.(py|[cm]?[jt]s|go|rb|php|java|kt|cs|rs|exs?)$'
    - '/(urls|views|viewsets)(/[^/]+)?\.py$'
template:
  suffixes:
    - &templates >-
      html htm xhtml mdx svg erb haml slim ejs pug jade hbs handlebars mustache njk liquid twig jinja jinja2 tmpl tpl
      gohtml templ jsp jspx ftl vm cshtml razor aspx ascx phtml heex eex
ui:
  suffixes:
    - *templates
    - jsx tsx vue svelte astro css scss sass less styl xaml storyboard xib
  paths:
    - '(?i)\.blade\.php$'
    - '(?i)/(components?|pages|screens|widgets|layouts?|ui|views|frontend|static|public|assets)/.*\.([cm]?[jt]s|dart|swift|kt)$'
    - '(?i)/(templates?|res/layout[^/]*)/.*\.(txt|md|xml|j2)$'
translation:
  suffixes: [po pot xlf xliff strings stringsdict xcstrings arb resx]
  paths:
    - '(?i)/(locales?|i18n|l10n|lang|translations?)/(.*[/._-])?[a-z]{2,3}([_-][a-z0-9]{2,4})*(/[^/]*)?\.(ya?ml|json|ini|properties|toml|xml)$'
    - '/res/values[^/]*/strings\.xml$'
    - '(^|/resources)/lang/[a-z]{2,3}([_-]\w+)*/[^/]*\.php$'
shell:
  suffixes: [sh bash zsh ksh fish ps1 psm1 bat cmd]
sql:
  suffixes: [sql psql pgsql plsql ddl prisma]
  paths: ['(?i)(mapper|dao|repository)\.xml$']
native:
  suffixes: [c h cc cpp cxx hh hpp hxx cu m mm zig]
config:
  suffixes: [yaml yml json jsonc json5 toml ini cfg conf config cnf properties xml plist env hcl tfvars nix cue jsonnet]
  paths:
    - '/\.[\w.-]*(rc|ignore|config|attributes|modules|-versions?)$|/\.env[^/]*$|/\.htaccess$|_config$|/(CODEOWNERS|VERSION)$'
    - '/([Cc]onfigs?|conf|settings|environments?|initializers)/[^/]*$'
    - '(?i)[/._-](config|configuration|conf|settings|env|environment)\.\w+$'
deploy:
  suffixes: [tf tfvars bicep nomad dockerfile service socket timer mk cmake bzl bazel]
  paths:
    - '(?i)/((docker|container|jenkins|vagrant|proc|caddy|just|earth|(gnu)?make)file([.-][\w.-]*)?|cmakelists\.txt)$'
    - '(?i)/((docker-)?compose|\.gitlab-ci|\.travis|azure-pipelines|bitbucket-pipelines|cloudbuild|serverless|action)[^/]*\.ya?ml$'
    - '/\.(github/(workflows|actions)|circleci|buildkite|ci|husky|githooks)/'
    - '(?i)/(deploy|deployments?|k8s|kubernetes|helm|charts|terraform|ansible|infra|docker)/.*\.(ya?ml|json|sh|tpl|j2|conf)$'
dependencies:
  suffixes: [gemspec gradle csproj fsproj vbproj sln sbt podspec cabal]
  paths:
    - '(?i)/([\w.-]*(requirements|constraints|dependencies)[\w.-]*|requirements/[^/]*|conanfile|runtime)\.(txt|in)$'
    - '/(package\.json|composer\.json|pyproject\.toml|setup\.(py|cfg)|Pipfile|Gemfile|Podfile|Cargo\.toml|go\.(mod|work)|pom\.xml)$'
    - '/([\w.]+\.gradle\.kts|mix\.exs|pubspec\.yaml|Package\.swift|vcpkg\.json|[\w.-]+\.versions\.toml|\.gitmodules)$'
tooling:  # the settings of linters, formatters and bots, which the program never reads
  paths:
    - '/\.(editorconfig|flake8|pylintrc|coveragerc|clang-(format|tidy)|git-blame-ignore-revs|mailmap|rspec)$'
    - '/\.(eslint|prettier|stylelint|markdownlint|yamllint|commitlint|babel|browserslist)\w*(\.(jsonc?|ya?ml))?$'
    - '/((eslint|prettier|stylelint|commitlint)\.config\.[cm]?[jt]s|rust-toolchain\.toml)$'
    - '/(docs?/(source/)?conf\.py|mkdocs\.ya?ml)$'
    - '/\.?(rubocop\w*|golangci|pre-commit-config|readthedocs|codecov|dependabot|ruff|rustfmt|clippy|typos|mypy|biome)\.(ya?ml|toml|ini|jsonc?)$'
    - '/([jt]sconfig[\w.-]*\.json|phpstan[\w.-]*\.neon(\.dist)?|phpstan/[^/]*\.neon|(checkstyle|phpcs|psalm)[\w.-]*\.xml)$'
    - '/\.github/(ISSUE_TEMPLATE/[^/]*|FUNDING)\.ya?ml$'
instructions:
  suffixes: [mdc prompt]
  paths:
    - '(?i)[/.](agents?|claude|gemini|qwen|skill|copilot-instructions|instructions|prompt)(\.\w+)?\.md$'
    - '(?i)/\.(cursor|windsurf|cline|roo)rules(/|$)'
    - '(?i)/(\.(claude|codex|cursor|gemini|agents|windsurf|kiro|roo|continue)|skills|prompts?)/.*\.(md|txt)$'
test:
  paths:
    - '(?i)/(tests?|__tests__|__mocks__|__snapshots__|e2e|testdata|test[_-]?fixtures|cypress|\w+\.tests?)/'
    - '/src/\w+Test/|/specs?/.*\.(rb|[cm]?[jt]sx?|coffee|lua|php)$|/spec/fixtures/'
    - '/(test_[^/]*|conftest|tests)\.(py|rb|c|cc|cpp|sh)$|[._-](test|tests|spec|unittest|cy)\.\w+$|\.(bats|feature|snap|golden)$'
    - '[a-z0-9](Tests?|TestCase|IT)\.(java|kt|scala|groovy|cs|php|swift)$'
