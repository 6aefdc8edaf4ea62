import { enforceRestore, holdBehindGate, restoreOf, withOwnRestore } from './java.ts';
import { programOf } from './program.ts';

/** A JobManager in application mode runs the main() that its settings name. */
export function boot(manager, jar) {
  const { settings, world, app } = manager;
  const request = {
    // With high availability, Flink derives the id from that of the cluster, so each attempt has the same.
    id: settings['$internal.pipeline.job-id'] ?? (app.bootedId ??= world.random.hex(32)),
    args: settings['$internal.application.program-args'],
    parallelism: Number(settings['parallelism.default']),
    settings,
    ...restoreOf(settings),
  };
  if (app.jobs.has(request.id)) return;
  const main = (run) => {
    world.sentSnapshots.add(run.restoreFrom);
    const program = manager.jvm.execute(programOf(jar, run.args, settings), 'boot');
    if (program?.hangs === 'main') manager.hungStarts.add(program.name);
    else if (program) manager.start(run, program);
  };
  if (request.args[0] === '@flink-yarn-gate.java') holdBehindGate(manager, request, main);
  else if (request.args[0] === '@flink-yarn-restore.java')
    enforceRestore(manager, request, request.args.slice(2), main);
  else main(withOwnRestore(request));
}
