# As the JDK's launcher does: gives options that start with -J to the VM, and expands folder/* in a class path.
shopt -s nullglob
expand() {
  local entry entries expanded=() IFS=:
  read -rd '' -a entries < <(printf '%s\0' "$1")
  for entry in "${entries[@]}"; do
    if [[ /$entry == */\* ]]; then expanded+=("${entry%\*}"*.{jar,JAR}); else expanded+=("$entry"); fi
  done
  printf %s "${expanded[*]}"
}
vm=(--add-modules ALL-DEFAULT) own=() previous=
[[ -z ${CLASSPATH:-} ]] || vm+=("-Denv.class.path=$(expand "$CLASSPATH")")
for word; do
  case $previous:$word in
    -cp:* | -classpath:* | --class-path:*) own+=("$(expand "$word")") ;;
    *) if [[ $word == -J?* ]]; then vm+=("${word#-J}"); else own+=("$word"); fi ;;
  esac
  previous=$word
done
