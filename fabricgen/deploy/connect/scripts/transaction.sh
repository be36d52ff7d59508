#!/bin/sh
# A commit with a revert timer, for Linux-based devices. It runs on the device, detached from SSH,
# so the device ends on its old or its new config whatever happens to the connection.
#
# It sits in one folder with the platform's steps.sh (apply, revert, save) and that script's data.
# States: applying -> pending -> confirmed, or reverting -> reverted (stuck, if that fails too).
#
# The disk may fill at any moment. So `begin` makes every file that is written later, each is
# overwritten in place at its first size, and the steps' output goes to /run, which is in memory.
set -u
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin # cron gives only /usr/bin and /bin
here=$(cd "$(dirname "$0")" && pwd -P)
home=$(dirname "$here")
self=$here/transaction.sh
after_reboot=/etc/cron.d/fabricgen-revert
log=/run/fabricgen.log
busy=75
cd "$here" || exit 1
exec 9>"$home/lock"

get() { read -r word 2>/dev/null <"$1" && echo "$word"; }
put() { printf '%-15s\n' "$2" 1<>"$1"; }
explain() { printf '%-2000.2000s\n' "$1" 1<>reason; }
unsettled() { case $(get "$1/state") in applying | pending | reverting) ;; *) return 1 ;; esac; }
detach() { setsid sh "$self" "$@" </dev/null >/dev/null 2>&1 & }
said() { tail -n 6 $log | cut -c 1-200; }

step() {
    (umask 077 && : >$log)
    timeout "$(get limit_s)" sh -e steps.sh "$1" >$log 2>&1 </dev/null 9>&-
}

give_up() {
    rm -rf "$here"
    exit "$1"
}

take_turn() {
    # The last commit's timer takes the lock for a moment as it ends.
    if ! flock -w 2 9 || unsettled "$home/current"; then give_up $busy; fi
}

revert() {
    explain "$1"
    put state reverting
    if ! step revert && ! { sleep 5 && step revert; }; then
        explain "$1, and going back failed too: $(said)"
        put state stuck
    elif [ "$(get saved)" = yes ] && ! step save; then
        explain "$1, but the old config could not be saved again: $(said)"
        put state stuck
    else
        put state reverted
    fi
    rm -f "$after_reboot"
}

watch() {
    while [ "$(get state)" = pending ] && [ "$(date +%s)" -le "$(get deadline)" ]; do sleep 1; done
    flock 9
    if unsettled .; then revert "the commit was not confirmed in time"; fi
}

go_back() {
    put state reverting
    # The child keeps the lock, through descriptor 8.
    detach undo-now 8>&9
}

case $1 in
begin) # begin STEP_LIMIT_SECONDS REVERT_SECONDS
    take_turn
    # Earlier commits are settled, and any other folder is an upload that never started.
    find "$home" -mindepth 1 -maxdepth 1 -type d ! -path "$here" -exec rm -rf {} +
    { put limit_s "$2" && put deadline 0 && put saved no && explain ""; } || give_up 1
    if [ -d /etc/cron.d ] && ! echo "@reboot root sleep 120; sh $self watch" >"$after_reboot"; then
        rm -f "$after_reboot"
        echo "cannot write $after_reboot; is the disk full?"
        give_up 1
    fi
    { put state applying && ln -sfn "$here" "$home/current"; } || give_up 1
    detach apply "$3" 8>&9
    ;;
apply)
    exec 9>&8 8>&-
    if step apply; then
        put deadline $(($(date +%s) + $2))
        put state pending
    else
        revert "the device rejected the config: $(said)"
    fi
    flock -u 9
    watch
    ;;
watch)
    watch
    ;;
confirm)
    flock 9
    [ "$(get state)" = pending ] || { echo "the commit is $(get state)" && exit 1; }
    step save || { echo "the config could not be saved: $(said)" && exit 1; }
    put saved yes
    put state confirmed
    rm -f "$after_reboot"
    ;;
save) # save STEP_LIMIT_SECONDS: what runs now, with no commit
    take_turn
    put limit_s "$2" || give_up 1
    step save || { said && give_up 1; }
    give_up 0
    ;;
cancel) # only a commit that was not confirmed
    flock 9
    if unsettled .; then go_back; fi
    ;;
undo)
    flock 9
    [ "$(get state)" = reverted ] || go_back
    ;;
undo-now)
    exec 9>&8 8>&-
    revert "rolled back on request"
    ;;
esac
