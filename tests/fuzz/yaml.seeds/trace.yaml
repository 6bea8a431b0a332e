---
header: { version: 1, type: 0, constant-tsc: true, nonstop-tsc: true, cycle-frequency: 1000 }
records:
  - { type: 0, func-id: 1, function: 'f', args: [ 1, 0x2 ], cpu: 0, thread: 7, kind: function-enter-arg, tsc: 10 }
  - { type: 3, cpu: 0, thread: 7, process: 7, kind: typed-event, tsc: 11, data: !!binary /wA= }
  # a comment
  - func-id: 1
    thread: 7
    kind: function-exit
    tsc: 20
...
