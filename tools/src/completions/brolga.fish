# Completions for brolga.

function __brolga_options
    set -l tool (commandline -opc)[2]
    begin
        contains -- "$tool" bench explain fuzz trace; and brolga $tool --help
        brolga --help
        brolga --help-extra
    end 2>/dev/null | grep -oE '(^ +|, )--?[A-Za-z][-A-Za-z:+]*' | tr -d ' ,'
end

complete -c brolga -n 'test (count (commandline -opc)) = 1' -a 'bench cache completions explain fuzz home trace'
complete -c brolga -n '__fish_seen_subcommand_from cache' -f -a clear
complete -c brolga -n '__fish_seen_subcommand_from completions' -f -a 'bash fish zsh'
complete -c brolga -n 'string match -q -- "-*" (commandline -ct)' -f -a '(__brolga_options)'
