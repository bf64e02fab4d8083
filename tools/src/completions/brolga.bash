# shellcheck shell=bash
# Completions for brolga.

_brolga() {
  # The word so far, with the colons at which bash splits it.
  local line=${COMP_LINE:0:COMP_POINT} words=
  local word=${line##* } tool=${COMP_WORDS[1]}
  if [[ $word == -* ]]; then
    words=$({
      case $tool in bench | explain | fuzz | trace) "$1" "$tool" --help ;; esac
      "$1" --help
      "$1" --help-extra
    } 2>/dev/null | grep -oE '(^ +|, )--?[A-Za-z][-A-Za-z:+]*' | tr -d ' ,')
  elif ((COMP_CWORD == 1)); then
    words="bench cache completions explain fuzz home trace"
  elif ((COMP_CWORD == 2)); then
    case $tool in cache) words=clear ;; completions) words="bash fish zsh" ;; esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  COMPREPLY=("${COMPREPLY[@]#"${word%"${word##*:}"}"}")
}
complete -o default -F _brolga brolga
