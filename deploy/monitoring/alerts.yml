# Prometheus alert rules for tminus. Scrape every node, with one job for each
# Raft group. The job's name must start with "tminus".
groups:
  - name: tminus-cluster
    rules:
      - alert: TminusNoLeader
        expr: max by (job) (tminus_ready) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No leader is serving, so nothing is accepted or delivered. Bring back a majority of the nodes.

      - alert: TminusNodeDown
        expr: up{job=~"tminus.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Read the end of its log."

      - alert: TminusAllNodesDown
        expr: max by (job) (up{job=~"tminus.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node can be scraped.

      - alert: TminusMemberUnreachable
        expr: min by (job, address) (tminus_raft_member_reachable) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Some node cannot reach {{ $labels.address }}. Fix it, or remove it with tminus node remove."

      - alert: TminusFrequentElections
        expr: max by (job) (changes(tminus_raft_state{state="leader"}[15m])) > 4
        labels: {severity: warning}
        annotations:
          summary: The leader keeps changing. Look for a slow disk, a starved processor or a lossy network.

      # A member is asked four times a second, so a busy one always looks a little behind.
      - alert: TminusReplicaBehind
        expr: max by (job, address) (tminus_raft_member_lag_entries) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.address }} is {{ $value }} entries behind the leader."

      - alert: TminusNeedsAttention
        expr: tminus_warnings > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a warning. Its log and tminus status say which."

      - alert: TminusDiskFilling
        expr: (tminus_disk_free_bytes - tminus_delay_pending_bytes) / (tminus_disk_free_bytes + tminus_disk_used_bytes) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} would have under 10% of its disk free once all that is pending is released."

      - alert: TminusDiskFull
        expr: max by (job) (tminus_disk_refusing_sends) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Sends are refused because a disk is nearly full. tminus status names the node.

      - alert: TminusClocksJumped
        expr: max by (job) (tminus_clock_step_seconds) > 0
        labels: {severity: critical}
        annotations:
          summary: "Most clocks have jumped {{ $value | humanizeDuration }} ahead. Put them right, or run tminus clock accept."

  - name: tminus-messages
    rules:
      - alert: TminusReleasesHeld
        expr: min by (job) (tminus_releases_held) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The cluster was restored, and releases no delayed message until tminus resume is run.

      # The two alerts on lateness leave out what a pause or a rate limit holds back. This one has it.
      - alert: TminusTopicHeldBack
        expr: min by (job, topic) (tminus_topic_held_back_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A pause or a rate limit has held back a message of {{ $labels.topic }} for over an hour."

      # The least is the leader's. A follower that lags sees messages that have gone.
      - alert: TminusMessagesOverdue
        expr: min by (job, level) (tminus_delay_overdue_seconds) > 30
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A message of level {{ $labels.level }} is {{ $value | humanizeDuration }} overdue."

      - alert: TminusDeliveryLate
        expr: histogram_quantile(0.99, sum by (job, le) (rate(tminus_delay_lateness_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of the delayed messages are released over a second late.

      - alert: TminusSendsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(tminus_request_duration_seconds_bucket{kind="send"}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of the sends take over half a second.

      - alert: TminusSendsFailing
        expr: >
          sum by (job) (rate(tminus_request_failures_total{kind="send", reason!="refused"}[5m]))
          / sum by (job) (rate(tminus_request_duration_seconds_count{kind="send"}[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the sends fail through no fault of their own."

  - name: tminus-consumers
    rules:
      - alert: TminusGroupBehind
        expr: max by (job, group, topic) (tminus_group_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A message of {{ $labels.topic }} has waited {{ $value | humanizeDuration }} for {{ $labels.group }}."

      - alert: TminusBacklogFillsDisk
        expr: max by (job, group, topic) (tminus_group_unread_bytes) > on (job) group_left min by (job) (tminus_disk_room_bytes) / 4
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize1024 }}B of {{ $labels.topic }} are kept for {{ $labels.group }}, and will fill the disk."

      - alert: TminusGroupForgotten
        expr: max by (job, group, topic) (tminus_group_expired_unread_bytes) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize1024 }}B of {{ $labels.topic }} are kept for {{ $labels.group }}, some past fileReservedTime."

      - alert: TminusDataDamaged
        expr: tminus_damaged == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has damaged data that no peer has replaced. Its log names the file."

      - alert: TminusDataRepaired
        expr: increase(tminus_repaired_records_total[1h]) > 0 or max_over_time(tminus_refilling[1h]) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has had to take data from its peers. Check its disk."

      - alert: TminusGroupSwitchedOff
        expr: max by (job, group) (tminus_group_disabled) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is switched off, and gets no messages. The console says why."

      # These counts move from node to node with the leadership, which increase() cannot follow.
      - alert: TminusDeadLetters
        expr: >
          max by (job, group) (tminus_group_dead_letters_total)
          - min by (job, group) (min_over_time(tminus_group_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has given up on {{ $value }} messages in 15 minutes."

      - alert: TminusMessagesDropped
        expr: >
          max by (job, group) (tminus_group_dropped_total)
          - min by (job, group) (min_over_time(tminus_group_dropped_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has lost {{ $value }} unread messages to retention in 15 minutes."
