# Outlives the host, to clean up when the host is killed and cannot.
# Reads "+ GROUP" and "- GROUP" as process groups come and go, and "d FOLDER" for each scratch folder.
trap '' INT TERM HUP
groups=' '
while IFS= read -r line; do
    rest=${line#? }
    case $line in
        +*) groups="$groups$rest " ;;
        -*) case $groups in *" $rest "*) groups="${groups%%" $rest "*} ${groups#*" $rest "}" ;; esac ;;
        d*) set -- "$@" "$rest" ;;
    esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
[ $# -eq 0 ] || { sleep 1; rm -rf -- "$@"; }
