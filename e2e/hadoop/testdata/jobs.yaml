resources:
  licence: {}
profiles:
  tiny: {cpu: 1, memory: 512Mi}
  lead: {cpu: 1, memory: 1280Mi}
  big: {cpu: 2, memory: 2560Mi, licence: 1}
