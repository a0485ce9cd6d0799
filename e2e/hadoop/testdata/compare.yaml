# The equivalent of realYARN's settings.
resources:
  memory: {min: 1Gi, step: 1Gi, max: 8Gi, default: 1Gi}
  cpu: {min: 1, step: 1, max: 4, default: 1}
  licence: {max: 4}
labels:
  clock: {}
  gpu: {}
  ssd: {shared: true}
queues:
  default: {}
  fast: {}
  small: {max: {memory: 2500Mi}, allowed_labels: []}
locality: {delay: 0s}
