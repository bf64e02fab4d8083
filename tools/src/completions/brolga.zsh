#compdef brolga
# Completions for brolga.

_brolga() {
  if [[ $PREFIX == -* ]]; then
    compadd -- ${(f)"$({
      case $words[2] in bench | explain | fuzz | trace) brolga $words[2] --help ;; esac
      brolga --help
      brolga --help-extra
    } 2>/dev/null | grep -oE '(^ +|, )--?[A-Za-z][-A-Za-z:+]*' | tr -d ' ,')"}
    return
  fi
  case $CURRENT:$words[2] in
    2:*) compadd bench cache completions explain fuzz home trace; _files ;;
    3:cache) compadd clear ;;
    3:completions) compadd bash fish zsh ;;
    *) _files ;;
  esac
}

if [[ $funcstack[1] == _brolga ]]; then _brolga "$@"; else compdef _brolga brolga; fi
