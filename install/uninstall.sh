#!/bin/sh
# Finds the installed lsphook and runs `lsphook uninstall` with the remaining options.
set -eu

usage() {
  cat <<'END'
Usage: uninstall.sh [--prefix FOLDER] [--harness NAME]... [--project] [--dry-run] [--purge]

  --prefix FOLDER  as given to install.sh; default: $LSPHOOK_PREFIX, else the lsphook on PATH,
                   else ~/.local
  --harness NAME   remove only this harness's hooks
  --project        remove only this project's hooks
  --dry-run        show what would be removed
  --purge          remove your lsphook configuration too
END
}

main() {
  prefix=${LSPHOOK_PREFIX:-} previous=''
  for argument; do
    shift
    case $previous:$argument in
    --prefix:*) prefix=$argument ;;
    *:--prefix=*) prefix=${argument#*=} ;;
    *:--prefix) ;;
    *:-h | *:--help) usage && exit 0 ;;
    *) set -- "$@" "$argument" ;;
    esac
    previous=$argument
  done
  [ "$previous" != --prefix ] || { usage >&2 && exit 2; }
  case $prefix in \~ | \~/*) prefix=$HOME${prefix#?} ;; esac

  if [ -n "$prefix" ] || ! program=$(command -v lsphook); then
    program=${prefix:-$HOME/.local}/libexec/lsphook/lsphook
  fi
  if [ ! -x "$program" ]; then
    printf 'uninstall.sh: there is no %s; if lsphook is elsewhere, use --prefix\n' "$program" >&2
    exit 1
  fi
  exec "$program" uninstall "$@"
}

main "$@" </dev/null
