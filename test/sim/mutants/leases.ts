const LEASE = 'controllers/hosts/lease.ts';

/** The guards of the lease, and of the wait for a program that hangs. guards.ts explains their fields. */
export const LEASES = [
  {
    guard: 'a revoked lease is waited out',
    edits: [[LEASE, 'deadline(world, revokedAt, remainderOf(host, revokedAt))', 'revokedAt']],
    scenario: 'that reaches only the sink has halted its job',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a lease is revoked on HDFS',
    edits: [['launch/lease.ts', 'await hdfs.remove(`${folder}/granted`);', '']],
    scenario: 'that only HDFS still hears',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a JobManager that answers through HDFS keeps its lease',
    edits: [[LEASE, 'return hasAnswered ? undefined : silent;', 'return silent;']],
    scenario: 'that only the operator cannot reach is left alone',
    expect: /Broken: Never harm/,
  },
  {
    guard: 'the lease of a silent JobManager is taken over',
    edits: [[LEASE, '[takeOver(world, host), followHold(world, host)]', '[followHold(world, host)]']],
    scenario: 'that loses power is replaced',
    expect: /Waited in vain/,
  },
  {
    guard: 'a lease that a hold has lengthened is long',
    edits: [[LEASE, 'if (lease.hold) return withMargin(HOLD);', '']],
    scenario: 'that a hold has lengthened is not taken to be short',
    expect: /Broken: Never two|EndUnproven/,
  },
  {
    guard: 'a TaskManager may have missed the end of a hold on its lease',
    edits: [[LEASE, '(at < (lease.heldUntil ?? 0) ? graceMs : 0)', '0']],
    scenario: 'that has missed the end of a hold',
    expect: /Broken: Never two|2 !== 1/,
  },
  {
    guard: 'a roll call ends the lease of a lost TaskManager',
    edits: [
      ['controllers/job/stray-task-managers.ts', 'await callRoll(clients.hdfs, host.lease, ctx.context.ids());', ''],
    ],
    scenario: 'holds no edit up a lease after the job is back',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a container that outstays its application loses its lease',
    edits: [['controllers/hosts/rules.ts', 'lingers && isGranted(host) && outstays(world, host)', 'false']],
    scenario: 'ends a JobManager that hangs as it shuts down',
    expect: /Waited in vain/,
  },
  {
    guard: 'a task that hangs is noted',
    edits: [['controllers/job/hangs.ts', '(watch && noteHang(world, run, watch))', 'undefined']],
    scenario: 'in a record is named within three minutes',
    expect: /Waited in vain|NotProgressing/,
  },
];
