#!/bin/sh
# SONiC's steps for transaction.sh. The driver chooses the way with these files:
#   reload.json      present if `config replace` cannot make the change
#   apply.steps      otherwise present if CONFIG_DB changes: a step a line, as steps.py plans them
#   frr.conf         present if routing changes
#   apply.before.frr, apply.after.frr
#                    FRR's commands before and after those steps, unless BGP must restart
#   revert.*         the way back, in the same form
#   frr.conf.saved   present if FRR runs something else than its file holds, and goes on doing so
# shellcheck source=/dev/null
. ./files.sh
frr=/etc/sonic/frr

config_db() { sonic-cfggen -d --print-data; }
# Without the block of a VRF that has been emptied, which FRR goes on printing.
routing() { vtysh -c 'show running-config' | grep -vE '^(!|vrf |exit-vrf)' | sort; }

feed_frr() {
    [ -s "$1" ] || return 0
    # vtysh runs in the bgp container, which sees $frr as /etc/frr.
    install -m 600 "$1" $frr/fabricgen.delta
    status=0
    vtysh -f /etc/frr/fabricgen.delta || status=$?
    rm -f $frr/fabricgen.delta
    return $status
}

wait_for_bgp() {
    grep -q '^router bgp' $frr/frr.conf || return 0
    until routing | grep -q '^router bgp'; do sleep 2; done
}

restart_bgp() {
    systemctl reset-failed bgp
    systemctl restart bgp
    wait_for_bgp
}

# SONiC refuses a reload while it boots, and until swss has run for 120 s.
reload_when_ready() {
    give_up_at=$(($(date +%s) + 420))
    until said=$(config reload -y "$1" 2>&1); do
        case $said in *"Retry later"*) ;; *) echo "$said" && return 1 ;; esac
        [ "$(date +%s)" -lt $give_up_at ] || { echo "$said" && return 1; }
        sleep 2
    done
}

await_removal() {
    give_up_at=$(($(date +%s) + 60))
    while [ -n "$(sonic-db-cli STATE_DB KEYS "$1")" ]; do
        [ "$(date +%s)" -lt $give_up_at ] || { echo "$1 is still in STATE_DB" && return 1; }
        sleep 1
    done
}

run_steps() {
    [ -e "$1" ] || return 0
    while read -r verb argument <&3; do
        case $verb in
        replace) config replace "$PWD/$argument" ;;
        write) sonic-cfggen -j "$argument" --write-to-db ;;
        delete) sonic-db-cli CONFIG_DB DEL "$argument" ;;
        await) await_removal "$argument" ;;
        esac || return 1
    done 3<"$1"
}

case $1 in
apply)
    config_db >old.json
    routing >old.routing || true
    [ ! -e $frr/frr.conf ] || cp -p $frr/frr.conf old.frr.conf
    touch started
    [ ! -e frr.conf ] || rewrite_file frr.conf $frr/frr.conf
    if [ -e reload.json ]; then
        reload_when_ready "$PWD/reload.json"
        wait_for_bgp
        exit
    fi
    feed_frr apply.before.frr
    run_steps apply.steps
    if [ -e apply.after.frr ]; then
        feed_frr apply.after.frr
    elif [ -e frr.conf ]; then
        restart_bgp
    fi
    ;;
revert)
    [ -e started ] || exit 0
    if [ -e old.frr.conf ]; then
        rewrite_file old.frr.conf $frr/frr.conf
    else
        rm -f $frr/frr.conf
    fi
    rm -f frr.conf.saved
    routing | cmp -s - old.routing || feed_frr revert.before.frr || true
    if ! config_db | cmp -s - old.json; then
        # `config replace` can refuse the way back; -f because services may have just restarted.
        if [ -e reload.json ] || ! run_steps revert.steps; then
            config reload -y -f "$PWD/old.json"
            wait_for_bgp
            exit
        fi
    fi
    [ -e frr.conf ] || exit 0
    routing | cmp -s - old.routing || feed_frr revert.after.frr || true
    routing | cmp -s - old.routing || restart_bgp
    ;;
save)
    [ ! -e frr.conf.saved ] || rewrite_file frr.conf.saved $frr/frr.conf
    save_into /etc/sonic/config_db.json config save -y
    ;;
esac
