# promtool test rules deploy/monitoring/alerts_test.yml
#
# Each test has a cluster that is in trouble, job "tminus", and most have one that
# comes close, job "tminus-ok", which must raise nothing.
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: a topic stays paused
    interval: 30s
    input_series:
      - {series: 'tminus_topic_held_back_seconds{job="tminus", instance="a", topic="orders"}', values: 3610+30x20}
      - {series: 'tminus_topic_held_back_seconds{job="tminus-ok", instance="a", topic="orders"}', values: 2400+30x20}
    alert_rule_test:
      - alertname: TminusTopicHeldBack
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, topic: orders, severity: warning}
            exp_annotations: {summary: A pause or a rate limit has held back a message of orders for over an hour.}

  - name: the quorum is lost
    interval: 30s
    input_series:
      - {series: 'tminus_ready{job="tminus", instance="a"}', values: 1 1 0x20}
      - {series: 'tminus_ready{job="tminus-ok", instance="a"}', values: 0x22}
      - {series: 'tminus_ready{job="tminus-ok", instance="b"}', values: 1 1 1 0 1x18}
      - {series: 'up{job="tminus", instance="a"}', values: 1x12 0x10}
      - {series: 'up{job="tminus", instance="b"}', values: 1 1 0x20}
      - {series: 'up{job="other", instance="c"}', values: 0x22}
      - {series: 'tminus_raft_member_reachable{job="tminus", instance="a", member="1", address="a:9876"}', values: 1x22}
      - {series: 'tminus_raft_member_reachable{job="tminus", instance="a", member="2", address="b:9876"}', values: 1 1 0x20}
    alert_rule_test:
      - alertname: TminusNoLeader
        eval_time: 90s
        exp_alerts:
          - exp_labels: {job: tminus, severity: critical}
            exp_annotations: {summary: "No leader is serving, so nothing is accepted or delivered. Bring back a majority of the nodes."}
      - alertname: TminusNodeDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: tminus, instance: b, severity: warning}
            exp_annotations: {summary: b cannot be scraped. Read the end of its log.}
      - {alertname: TminusAllNodesDown, eval_time: 4m}
      - alertname: TminusAllNodesDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: tminus, severity: critical}
            exp_annotations: {summary: No node can be scraped.}
      - alertname: TminusMemberUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, address: "b:9876", severity: warning}
            exp_annotations: {summary: "Some node cannot reach b:9876. Fix it, or remove it with tminus node remove."}

  - name: the group is unwell
    interval: 1m
    input_series:
      - {series: 'tminus_raft_state{job="tminus", instance="a", state="leader"}', values: 1 0 1 0 1 0x5}
      - {series: 'tminus_raft_state{job="tminus-ok", instance="a", state="leader"}', values: 0 1 0 1x7}
      - {series: 'tminus_raft_member_lag_entries{job="tminus", instance="a", address="b:9876"}', values: 20000x10}
      - {series: 'tminus_raft_member_lag_entries{job="tminus-ok", instance="a", address="b:9876"}', values: 900x10}
      - {series: 'tminus_warnings{job="tminus", instance="a"}', values: 1x10}
      - {series: 'tminus_warnings{job="tminus-ok", instance="a"}', values: 1 0x9}
    alert_rule_test:
      - alertname: TminusFrequentElections
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, severity: warning}
            exp_annotations: {summary: "The leader keeps changing. Look for a slow disk, a starved processor or a lossy network."}
      - alertname: TminusReplicaBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, address: "b:9876", severity: warning}
            exp_annotations: {summary: "b:9876 is 20000 entries behind the leader."}
      - alertname: TminusNeedsAttention
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, instance: a, severity: warning}
            exp_annotations: {summary: "a has a warning. Its log and tminus status say which."}

  - name: pending messages count against the disk
    interval: 1m
    input_series:
      - {series: 'tminus_disk_free_bytes{job="tminus", instance="a"}', values: 30x12}
      - {series: 'tminus_disk_used_bytes{job="tminus", instance="a"}', values: 70x12}
      - {series: 'tminus_delay_pending_bytes{job="tminus", instance="a"}', values: 25x12}
      - {series: 'tminus_disk_refusing_sends{job="tminus", instance="a"}', values: 0x5 1x6}
      - {series: 'tminus_disk_free_bytes{job="tminus-ok", instance="a"}', values: 30x12}
      - {series: 'tminus_disk_used_bytes{job="tminus-ok", instance="a"}', values: 70x12}
      - {series: 'tminus_delay_pending_bytes{job="tminus-ok", instance="a"}', values: 5x12}
      - {series: 'tminus_disk_refusing_sends{job="tminus-ok", instance="a"}', values: 0x12}
    alert_rule_test:
      - alertname: TminusDiskFilling
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: tminus, instance: a, severity: warning}
            exp_annotations: {summary: a would have under 10% of its disk free once all that is pending is released.}
      - alertname: TminusDiskFull
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: tminus, severity: critical}
            exp_annotations: {summary: Sends are refused because a disk is nearly full. tminus status names the node.}

  - name: messages are late, which a follower that lags does not show
    interval: 1m
    input_series:
      - {series: 'tminus_delay_overdue_seconds{job="tminus", instance="a", level="timer"}', values: 0+60x20}
      - {series: 'tminus_delay_overdue_seconds{job="tminus-ok", instance="a", level="3"}', values: 0x20}
      - {series: 'tminus_delay_overdue_seconds{job="tminus-ok", instance="b", level="3"}', values: 0+60x20}
      - {series: 'tminus_delay_lateness_seconds_bucket{job="tminus", level="3", le="1"}', values: 0+950x20}
      - {series: 'tminus_delay_lateness_seconds_bucket{job="tminus", level="3", le="2.5"}', values: 0+1000x20}
      - {series: 'tminus_delay_lateness_seconds_bucket{job="tminus", level="3", le="+Inf"}', values: 0+1000x20}
      - {series: 'tminus_delay_lateness_seconds_bucket{job="tminus-ok", level="3", le="1"}', values: 0+995x20}
      - {series: 'tminus_delay_lateness_seconds_bucket{job="tminus-ok", level="3", le="2.5"}', values: 0+1000x20}
      - {series: 'tminus_delay_lateness_seconds_bucket{job="tminus-ok", level="3", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: TminusMessagesOverdue
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: tminus, level: timer, severity: critical}
            exp_annotations: {summary: A message of level timer is 3m 0s overdue.}
      - alertname: TminusDeliveryLate
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: tminus, severity: warning}
            exp_annotations: {summary: More than 1% of the delayed messages are released over a second late.}

  - name: sends are slow and fail, which a producer's own mistakes do not show
    interval: 1m
    input_series:
      - {series: 'tminus_request_duration_seconds_bucket{job="tminus", kind="send", le="0.5"}', values: 0+900x20}
      - {series: 'tminus_request_duration_seconds_bucket{job="tminus", kind="send", le="1"}', values: 0+1000x20}
      - {series: 'tminus_request_duration_seconds_bucket{job="tminus", kind="send", le="+Inf"}', values: 0+1000x20}
      - {series: 'tminus_request_duration_seconds_count{job="tminus", kind="send"}', values: 0+1000x20}
      - {series: 'tminus_request_failures_total{job="tminus", kind="send", reason="unavailable"}', values: 0+50x20}
      - {series: 'tminus_request_duration_seconds_bucket{job="tminus-ok", kind="query", le="1"}', values: 0x20}
      - {series: 'tminus_request_duration_seconds_bucket{job="tminus-ok", kind="query", le="+Inf"}', values: 0+1000x20}
      - {series: 'tminus_request_duration_seconds_count{job="tminus-ok", kind="send"}', values: 0+1000x20}
      - {series: 'tminus_request_failures_total{job="tminus-ok", kind="send", reason="refused"}', values: 0+500x20}
    alert_rule_test:
      - alertname: TminusSendsSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: tminus, severity: warning}
            exp_annotations: {summary: More than 1% of the sends take over half a second.}
      - alertname: TminusSendsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: tminus, severity: critical}
            exp_annotations: {summary: 5% of the sends fail through no fault of their own.}

  - name: a group stops
    interval: 1m
    input_series:
      - {series: 'tminus_group_lag_seconds{job="tminus", group="billing", topic="orders"}', values: 0+60x15}
      - {series: 'tminus_group_disabled{job="tminus", group="billing"}', values: 1x15}
      - {series: 'tminus_group_lag_seconds{job="tminus-ok", group="billing", topic="orders"}', values: 60x15}
      - {series: 'tminus_group_disabled{job="tminus-ok", group="billing"}', values: 0x15}
    alert_rule_test:
      - alertname: TminusGroupBehind
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: tminus, group: billing, topic: orders, severity: warning}
            exp_annotations: {summary: A message of orders has waited 12m 0s for billing.}
      - alertname: TminusGroupSwitchedOff
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: tminus, group: billing, severity: warning}
            exp_annotations: {summary: "billing is switched off, and gets no messages. The console says why."}

  - name: dead letters are counted across a failover
    interval: 1m
    input_series:
      - {series: 'tminus_group_dead_letters_total{job="tminus", instance="a", group="billing"}', values: 7 7 7 stale}
      - {series: 'tminus_group_dead_letters_total{job="tminus", instance="b", group="billing"}', values: _x3 9x20}
      - {series: 'tminus_group_dead_letters_total{job="tminus-ok", instance="a", group="billing"}', values: 7 7 7 stale}
      - {series: 'tminus_group_dead_letters_total{job="tminus-ok", instance="b", group="billing"}', values: _x3 7x20}
    alert_rule_test:
      - alertname: TminusDeadLetters
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: tminus, group: billing, severity: warning}
            exp_annotations: {summary: billing has given up on 2 messages in 15 minutes.}
      - {alertname: TminusDeadLetters, eval_time: 20m}

  - name: a group is forgotten, and then loses its messages
    interval: 1m
    input_series:
      - {series: 'tminus_group_unread_bytes{job="tminus", instance="a", group="billing", topic="orders"}', values: 3221225472x10}
      - {series: 'tminus_group_expired_unread_bytes{job="tminus", instance="a", group="billing", topic="orders"}', values: 3221225472x10}
      - {series: 'tminus_group_dropped_total{job="tminus", instance="a", group="billing"}', values: 0x7 5x3}
      - {series: 'tminus_disk_room_bytes{job="tminus", instance="a"}', values: 12000000000x10}
      - {series: 'tminus_group_unread_bytes{job="tminus-ok", instance="a", group="billing", topic="orders"}', values: 3221225472x10}
      - {series: 'tminus_group_dropped_total{job="tminus-ok", instance="a", group="billing"}', values: 5x10}
      - {series: 'tminus_disk_room_bytes{job="tminus-ok", instance="a"}', values: 13000000000x10}
    alert_rule_test:
      - alertname: TminusBacklogFillsDisk
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, group: billing, topic: orders, severity: warning}
            exp_annotations: {summary: "3GiB of orders are kept for billing, and will fill the disk."}
      - alertname: TminusGroupForgotten
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: tminus, group: billing, topic: orders, severity: warning}
            exp_annotations: {summary: "3GiB of orders are kept for billing, some past fileReservedTime."}
      - alertname: TminusMessagesDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: tminus, group: billing, severity: warning}
            exp_annotations: {summary: billing has lost 5 unread messages to retention in 15 minutes.}

  - name: the cluster waits for an operator
    interval: 1m
    input_series:
      - {series: 'tminus_clock_step_seconds{job="tminus", instance="a"}', values: 3600x10}
      - {series: 'tminus_clock_step_seconds{job="tminus-ok", instance="a"}', values: 0x10}
      - {series: 'tminus_releases_held{job="tminus", instance="a"}', values: 1x10}
      - {series: 'tminus_releases_held{job="tminus-ok", instance="a"}', values: 1 1 0x8}
    alert_rule_test:
      - alertname: TminusClocksJumped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: tminus, severity: critical}
            exp_annotations: {summary: "Most clocks have jumped 1h 0m 0s ahead. Put them right, or run tminus clock accept."}
      - alertname: TminusReleasesHeld
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, severity: critical}
            exp_annotations: {summary: "The cluster was restored, and releases no delayed message until tminus resume is run."}

  - name: damage
    interval: 1m
    input_series:
      - {series: 'tminus_damaged{job="tminus", instance="a"}', values: 1x10}
      - {series: 'tminus_damaged{job="tminus", instance="b"}', values: 1 1 0x8}
      - {series: 'tminus_repaired_records_total{job="tminus", instance="a"}', values: 0x10}
      - {series: 'tminus_repaired_records_total{job="tminus", instance="b"}', values: 0 0 1x8}
      - {series: 'tminus_refilling{job="tminus", instance="c"}', values: 0 1 0x8}
    alert_rule_test:
      - alertname: TminusDataDamaged
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, instance: a, severity: critical}
            exp_annotations: {summary: a has damaged data that no peer has replaced. Its log names the file.}
      - alertname: TminusDataRepaired
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: tminus, instance: b, severity: warning}
            exp_annotations: {summary: b has had to take data from its peers. Check its disk.}
          - exp_labels: {job: tminus, instance: c, severity: warning}
            exp_annotations: {summary: c has had to take data from its peers. Check its disk.}
