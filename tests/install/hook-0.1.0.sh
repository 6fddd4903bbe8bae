#!/bin/sh
# Written by `crossreview install`, and removed by `crossreview uninstall`. Do not edit it.
#
# One script serves every hook. It can be run, or sourced as the first command of a hook manager's script, so it keeps
# its variables in a subshell and leaves stdin as it found it.

crossreview_hook() (
    set +eu
    hook=''      # pre-commit, pre-push, post-commit or agent
    kept=''      # the hook that was here before, relative to this directory
    python=''    # empty in a directory that several repositories share
    user_path='' # PATH as it was at install: a GUI client's leads to neither the reviewer nor node
    variables='' # and where the user's settings and logins were

    if [ -n "$kept" ] && [ -x "${0%/*}/$kept" ]; then
        "${0%/*}/$kept" "$@"
        code=$?
        case ${0##*/} in "$hook" | "$hook.legacy") ;; *) exit $code ;; esac # another hook, linked to this one
        [ $code = 0 ] || [ "$hook" = post-commit ] || exit $code
        crossreview_rewind
    fi

    if [ -z "$python" ]; then
        own="$(git rev-parse --git-common-dir)/crossreview-hooks/$hook"
        [ -x "$own" ] || exit 0 # this repository has not asked for reviews
        exec "$own" "$@"
    fi

    export PATH="${PATH:+$PATH:}$user_path"
    eval "$variables"
    # With these gone and -P, nothing in the repository can be imported in our place.
    unset PYTHONPATH PYTHONHOME
    start='
try: from crossreview_hooks.commands.main import main
except ImportError: raise SystemExit(127)
main()'

    gone() {
        printf '%s\n' "crossreview: nothing was reviewed, as the program is no longer installed for" "  $python" \
            "Install it again, then run: crossreview install" >&2
    }

    if [ "$hook" = post-commit ]; then
        [ -z "$CROSSREVIEW_SKIP" ] || exit 0
        [ -x "$python" ] || { gone; exit 0; }
        git_dir=${GIT_DIR:-.git}
        [ -d "$git_dir" ] || git_dir=$(git rev-parse --git-dir) || exit 0
        marker=$git_dir/crossreview-queued
        # In a rebase or a series of picks, only the first commit starts Python.
        served=''
        for series in rebase-merge rebase-apply sequencer; do
            [ -d "$git_dir/$series" ] && [ -e "$marker" ] && served=yes
        done
        # The branch is noted now, as another may be checked out by the time Python runs.
        read -r head <"$git_dir/HEAD"
        case $head in "ref: refs/heads/"*) branch=${head#ref: refs/heads/} ;; *) branch='' ;; esac
        (umask 077 && printf '%s\n' "$branch" >>"$marker")
        [ -z "$served" ] || exit 0
        if command -v setsid >/dev/null; then detach='setsid'; else detach='nohup'; fi
        "$detach" "$python" -P -c "$start" hook post-commit </dev/null >/dev/null 2>&1 &
        exit 0
    fi

    code=127
    if [ -x "$python" ]; then
        "$python" -P -c "$start" hook "$hook" -- "$@"
        code=$?
    fi
    [ $code != 127 ] || gone
    [ "$hook" != agent ] || exit $((code != 0)) # an agent would take 2 for a block
    [ $code = 127 ] || exit $code
    case $CROSSREVIEW_SKIP in *[![:space:]]*)
        echo "Going ahead as you asked. The skip was not recorded, and no secret scan ran." >&2
        exit 0
        ;;
    esac
    printf '%s\n' "To go ahead without the review:" "  CROSSREVIEW_SKIP=\"reason\" git ${hook#pre-}" \
        "VERDICT: UNREVIEWED" >&2
    exit 3
)

# Git gives the refs of a push once, and every reader needs them all.
crossreview_rewind() {
    [ -z "$crossreview_refs" ] || exec <<REFS
$crossreview_refs
REFS
}

crossreview_refs=''
crossreview_push=''
[ -z "$crossreview_push" ] || crossreview_refs=$(command -p cat) || exit
crossreview_rewind
crossreview_hook "$@" || exit
crossreview_rewind
