# Every bash on the stage reads this first. It makes all programs seem installed.
# shellcheck shell=bash

lsphook_install() {
  case $1 in
    # Scripts look for these to tell which system they are on.
    '' | -* | */* | brew | cygpath | gawk | gfind | ggrep | gmake | greadlink | gsed | sw_vers | wslpath) ;;
    *) builtin type -- "$1" >/dev/null 2>&1 || @ln@ -s @stage@/stand-in @stage@/bin/"$1" 2>/dev/null || : ;;
  esac
}

command_not_found_handle() {
  lsphook_program=$1 @stage@/stand-in "${@:2}"
}

command() {
  if [[ ${1-} == -[vV] ]]; then lsphook_install "${2-}"; fi
  builtin command "$@"
}

type() {
  lsphook_install "${!#}"
  builtin type "$@"
}

hash() {
  lsphook_install "${1-}"
  builtin hash "$@"
}

# Notes that the script searches text, and what an inverted search lets through.
grep() {
  : >>@stage@/searched
  if [[ " $* " =~ \ (-[a-zA-Z]*v|--invert-match) ]]; then
    builtin command grep "$@" | builtin command tee -a @stage@/searched
    return "${PIPESTATUS[0]}"
  fi
  builtin command grep "$@"
}
