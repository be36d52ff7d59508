#!/bin/sh
# SONiC's steps for transaction.sh. The driver chooses the way with these files:
#   config_db.json   present if CONFIG_DB changes
#   frr.conf         present if routing changes, with frr.delta and frr.undo unless BGP must restart
#   reload           present if `config replace` cannot make the change
#   frr.conf.saved   present if FRR runs something else than its file holds, and goes on doing so
# shellcheck source=/dev/null
. ./files.sh
frr=/etc/sonic/frr

config_db() { sonic-cfggen -d --print-data; }
routing() { vtysh -c 'show running-config' | sort; }

feed_frr() {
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

case $1 in
apply)
    config_db >old.json
    routing >old.routing || true
    [ ! -e $frr/frr.conf ] || cp -p $frr/frr.conf old.frr.conf
    touch started
    [ ! -e frr.conf ] || rewrite_file frr.conf $frr/frr.conf
    if [ -e reload ]; then
        config reload -y "$PWD/config_db.json"
        wait_for_bgp
        exit
    fi
    [ ! -e config_db.json ] || config replace "$PWD/config_db.json"
    if [ -e frr.delta ]; then
        feed_frr frr.delta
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
    if ! config_db | cmp -s - old.json; then
        # `config replace` can refuse the way back; -f because services may have just restarted.
        if [ -e reload ] || ! config replace "$PWD/old.json"; then
            config reload -y -f "$PWD/old.json"
            wait_for_bgp
            exit
        fi
    fi
    [ -e frr.conf ] || exit 0
    if [ -e frr.undo ] && ! routing | cmp -s - old.routing; then feed_frr frr.undo || true; fi
    routing | cmp -s - old.routing || restart_bgp
    ;;
save)
    [ ! -e frr.conf.saved ] || rewrite_file frr.conf.saved $frr/frr.conf
    save_into /etc/sonic/config_db.json config save -y
    ;;
esac
