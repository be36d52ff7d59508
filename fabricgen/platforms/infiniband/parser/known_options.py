"""The options of opensm.conf: the values that each takes, and what those that are not read affect.

Upstream's are those of opensm/osm_subnet.c in linux-rdma/opensm, and tests hold them against
`opensm -c`. NVIDIA's manager is not public. Its options here are unconfirmed: they are the fields
of a public copy of its header.
"""

from fabricgen.network.location import Topic

MODELLED_ENGINES = ("minhop", "updn", "ftree", "ar_updn", "ar_ftree")
UPSTREAM_ENGINES = (
    *("minhop", "updn", "ftree", "no_fallback"),
    *("dnup", "file", "lash", "dor", "torus-2QoS", "nue", "dfsssp", "sssp"),
)
NVIDIA_ENGINES = (
    *("ar_updn", "ar_ftree", "ar_minhop", "ar_torus", "ar_dor"),
    *("dfp", "dfp2", "pqft", "chain", "kdor-hc"),
)
ADAPTIVE_ENGINES = ("ar_", "dfp")
"""How their names start."""
KEYS = ("m_key", "sm_key", "sa_key", "key_mgr_seed")
_PORT_KINDS = ("", "ca_", "swe_", "sw0_", "rtr_")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def qos_options(name: str) -> list[str]:
    """Return the QoS option of this name in its general form, and for each kind of port."""
    return [f"qos_{ports}{name}" for ports in _PORT_KINDS]


def _up_to(highest: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), highest)


_UPSTREAM_NUMBERS = {
    **_up_to((1 << 64) - 1, "guid m_key sm_key sa_key cc_key subnet_prefix"),
    **_up_to(
        (1 << 32) - 1,
        """sweep_interval max_wire_smps max_wire_smps2 max_smps_timeout transaction_timeout
        transaction_retries long_transaction_timeout max_msg_fifo_timeout sminfo_polling_timeout
        polling_retry_number log_max_size scatter_ports perfmgr_max_outstanding_queries
        perfmgr_xmit_wait_threshold cc_max_outstanding_mads cc_sw_cong_setting_control_map""",
    ),
    **_up_to(
        0xFFFF,
        """m_key_lease_period console_port max_reverse_hops perfmgr_sweep_time_s
        cc_sw_cong_setting_marking_rate cc_ca_cong_setting_port_control
        cc_ca_cong_setting_control_map""",
    ),
    **_up_to(
        255,
        """max_op_vls force_link_width subnet_timeout packet_life_time vl_stall_count
        leaf_vl_stall_count head_of_queue_lifetime leaf_head_of_queue_lifetime log_flags
        local_phy_errors_threshold overrun_errors_threshold sm_assigned_guid max_rate_enum
        lash_start_vl nue_max_num_vls cc_sw_cong_setting_threshold cc_sw_cong_setting_packet_size
        cc_sw_cong_setting_credit_starvation_threshold""",
    ),
    **_up_to(15, f"sm_priority sm_sl force_link_speed {' '.join(qos_options('max_vls'))}"),
    "force_link_speed_ext": 31,
    "lmc": 7,
    "m_key_protection_level": 3,
    "fdr10": 2,
}
_UPSTREAM_BOOLEANS = _words(
    """m_key_lookup lmc_esp0 reassign_lids ignore_other_sm single_thread disable_multicast
    use_mfttop force_heavy_sweep port_profile_switch_nodes sweep_on_trap avoid_throttled_links
    connect_roots use_ucast_cache force_log_flush accum_log_file no_partition_enforcement
    allow_both_pkeys keep_pkey_indexes qos suppress_sl2vl_mad_status_errors port_shifting
    guid_routing_order_no_scatter sa_db_dump do_mesh_analysis exit_on_fatal honor_guid2lid_file
    daemon sm_inactive babbling_port_policy drop_event_subscriptions mcgroup_join_validation
    ipoib_mcgroup_creation_validation use_original_extended_sa_rates_only use_optimized_slvl
    fsync_high_avail_files perfmgr perfmgr_redir perfmgr_ignore_cas perfmgr_rm_nodes
    perfmgr_log_errors perfmgr_query_cpi perfmgr_xmit_wait_log congestion_control enable_quirks
    no_clients_rereg consolidate_ipv6_snm_req nue_include_switches quasi_ftree_indexing"""
)
_UPSTREAM_TEXTS = _words(
    """routing_engine part_enforce partition_config_file qos_policy_file root_guid_file
    cn_guid_file io_guid_file ids_guid_file hop_weights_file console port_prof_ignore_file
    dimn_ports_file port_search_ordering_file log_file dump_files_dir lid_matrix_dump_file
    lfts_file guid_routing_order_file sa_db_file torus_config event_db_dump_file event_plugin_name
    event_plugin_options node_name_map_name prefix_routes_file log_prefix per_module_logging_file
    cc_cct cc_sw_cong_setting_victim_mask cc_sw_cong_setting_credit_mask
    cc_sw_cong_setting_credit_starvation_return_delay cc_ca_cong_setting_ccti_timer
    cc_ca_cong_setting_ccti_increase cc_ca_cong_setting_trigger_threshold
    cc_ca_cong_setting_ccti_min"""
).union(*map(qos_options, ("sl2vl", "vlarb_high", "vlarb_low", "high_limit")))
UPSTREAM = frozenset({*_UPSTREAM_NUMBERS, *_UPSTREAM_BOOLEANS, *_UPSTREAM_TEXTS})

NUMBERS = _UPSTREAM_NUMBERS | {
    "key_mgr_seed": (1 << 64) - 1,
    "ar_sl_mask": 0xFFFF,
    "ar_mode": 3,
    **_up_to(2, "sharp_enabled cc_key_enable n2n_key_enable vs_key_enable"),
}
"""The highest value of each option that takes a number."""
BOOLEANS = _UPSTREAM_BOOLEANS | _words(
    "m_key_per_port sa_enhanced_trust_model sa_check_sgid_spoofing"
)

_ROUTES, _PARTITIONS, _LANES = Topic.SUBNET_ROUTES, Topic.PARTITIONS, Topic.LANES
NOT_MODELLED = {
    **dict.fromkeys(("hop_weights_file", "ids_guid_file", "held_back_sw_file"), _ROUTES),
    **dict.fromkeys(("topo_policy_file", "rch_policy_file"), _ROUTES),
    "tenants_policy_enabled": _PARTITIONS,
    **dict.fromkeys(("max_op_vls_ca", "max_op_vls_sw", "enhanced_qos_policy_file"), _LANES),
    **{f"qos_sw2sw_{name}": _LANES for name in ("sl2vl", "vlarb_high", "vlarb_low")},
}
"""What each of these may change, unless it is left unset, 0 or FALSE."""
ALL_TOPICS = frozenset({_ROUTES, _PARTITIONS, _LANES})

# These change neither the possible paths, nor who reaches whom, nor the lanes.
_NVIDIA_HARMLESS = _words(
    """periodic_key_update sa_rate_threshold max_sa_reports_queued max_sa_reports_on_wire
    master_sm_priority master_sm_lid enable_sm_port_failover lids_per_rtr qos_config_vl_enabled
    suppress_mc_pkey_traps force_link_speed_ext2 support_mepi_speeds mepi_enabled_speeds
    mepi_cache_enabled light_sweep_spst syslog_log_flags cache_files_dir log_num_backlogs
    enhanced_qos_vport0_unlimit_default_rl override_create_mcg_sl enable_queries_during_routing
    allowed_sm_guids calc_missing_routes enhanced_missing_routes max_cas_on_spine
    find_roots_color_algorithm pgrp_policy_file device_configuration_file
    congestion_control_policy_file ppcc_algo_dir port_recovery_policy_enabled
    ftree_ca_order_dump_file routing_threads_num max_threads_per_core pqft_structure
    use_scatter_for_switch_lid sm_db_dump pid_file const_multicast reports
    use_optimized_port_mask_slvl default_mcg_mtu default_mcg_rate mlnx_congestion_control
    client_rereg_mode plugin_name plugin_options consolidate_ipv4_mask max_seq_redisc
    rereg_on_guid_migr sm_assign_guid_func drop_subscr_on_report_fail
    drop_unreachable_event_subscriptions max_msg_fifo_len max_alt_dr_path_retries
    sa_pr_full_world_queries_allowed enable_crashd force_heavy_sweep_window validate_smps
    max_topologies_per_sw auto_join_hca_wo_topo enable_inc_mc_routing allow_sm_port_reset
    support_mlnx_enhanced_link mlnx_enhanced_link_enable adaptive_timeout_sl_mask
    enable_virt_rec_ext improved_lmc_path_distribution sweep_every_hup_signal topo_config_file
    topo_config_enabled load_inform_info_from_sadb verbose_bypass_policy_file sa_db_dump_file
    enable_subnet_lst subnet_lst_file dor_hyper_cube_mode additional_gi_supporting_devices
    additional_mepi_force_devices disable_default_gi_support activity_report_subjects
    adv_routing_engine shield_mode enable_ar_by_device_cap enable_ar_group_copy
    enable_empty_arlft_optimization ar_transport_mask routing_flags smp_threads dump_ar
    cache_ar_group_id enable_vl_packing service_name2key_map_file max_wire_smps_per_device
    max_op_vls_rtr get_mft_tables enable_performance_logging tenants_policy_file
    reply_lid_smps_in_dr respond_unknown_lid_traps validate_conf_files qos_sw2sw_max_vls
    qos_sw2sw_high_limit global_flid_start global_flid_end local_flid_start local_flid_end
    flid_compression"""
)
_NVIDIA_FAMILIES = (
    *("hbf_", "sa_etm_", "cc_key_", "n2n_", "vs_", "hm_", "rtr_", "virt_", "pfrn_", "dfp_", "mc_"),
    *("aguid_", "osm_stats_", "osm_perflog_", "gmp_", "issu_", "nvl_", "ar_tree_", "router_"),
    *("updn_lid_tracking_", "offsweep_", "rediscovery_", "fast_recovery_", "ca_port_"),
)
KNOWN = frozenset({*UPSTREAM, *NUMBERS, *BOOLEANS, *NOT_MODELLED, *_NVIDIA_HARMLESS})


def is_known(name: str) -> bool:
    """Return whether one of the two managers has this option."""
    return name in KNOWN or name.startswith(_NVIDIA_FAMILIES) or name.endswith("_change_action")
