# Stands in for every program but the shell, make, just and the text tools. It notes its call, and
# then gives the answer that lsphook has prepared, or succeeds in silence.
# shellcheck shell=bash

# A script may source it in the place of a missing file, such as `.venv/bin/activate`.
[[ ${BASH_SOURCE[0]} == "$0" ]] || return 0

lsphook_captured=yes
for lsphook_sink in @stage@/out @stage@/err /dev/null; do
  [[ /dev/fd/1 -ef $lsphook_sink ]] && lsphook_captured=
done
cd -P . || exit
{
  printf '%s\0' "$lsphook_captured" "$PWD" "$#" "${lsphook_program:-$0}" "$@"
  for lsphook_name in $(compgen -e); do
    printf '%s=%s\0' "$lsphook_name" "${!lsphook_name}"
  done
} >@stage@/calls/$$
echo $$ >>@stage@/order

lsphook_name=${lsphook_program:-$0}
# shellcheck disable=SC2034 # The answers read it.
lsphook_key="$PWD ${lsphook_name##*/} $*"
# shellcheck source=/dev/null
source @stage@/answers
