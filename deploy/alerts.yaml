# Example Prometheus rules. They expect the controllers in a job named weft.
groups:
  - name: weft
    rules:
      - alert: WeftHasNoLeader
        expr: absent(weft_leader == 1)
        for: 1m
        annotations:
          summary: Nothing can be submitted or granted. Running containers go on.
      - alert: WeftControllerIsDown
        expr: up{job="weft"} == 0 or weft_controllers_heard < weft_controllers
        for: 5m
        annotations:
          summary: A controller is down or cut off, so the cluster can bear one failure fewer.
      - alert: WeftControllerCannotWrite
        expr: weft_disk_fault == 1
        for: 1m
        annotations:
          summary: A controller's disk is hung or full; see weft status.
      - alert: WeftCommitsAreSlow
        expr: histogram_quantile(0.9, rate(weft_commit_seconds_bucket[5m])) > 0.5
        for: 10m
        annotations:
          summary: Check the controllers' disks and the network between them.
      - alert: WeftNodesAreOutOfService
        expr: sum(weft_nodes{state=~"lost|unhealthy"}) / sum(weft_nodes) > 0.1
        for: 10m
        annotations:
          summary: Over a tenth of the nodes are lost or unhealthy; see weft nodes.
      - alert: WeftCertificateIsNotRenewed
        expr: weft_certificate_expiry_seconds - time() < 14 * 86400
        annotations:
          summary: A certificate should have renewed itself by now; see weft doctor.
