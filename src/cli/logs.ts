import { inspectorOf } from '../access/inspector.ts';
import { type KubeOptions, Kubernetes } from '../access/kubernetes.ts';
import type { LogPart } from '../inspect/log-text.ts';
import type { LogQuery } from '../inspect/logs.ts';
import { harmless, print, remark } from './terminal.ts';

type Options = KubeOptions & Omit<LogQuery, 'taskmanager' | 'tail'> & { taskmanager?: string | true; tail?: string };

function show(part: LogPart): void {
  if ('remark' in part) remark(harmless(part.remark));
  else if (part.text) print(process.stdout.isTTY ? harmless(part.text) : part.text);
}

export async function run(name: string, options: Options): Promise<void> {
  const { follow, previous, run: id, stream, tail, taskmanager } = options;
  const kube = new Kubernetes(options);
  const resource = await (id === undefined ? kube.jobOrSession(name) : kube.job(name));
  const query = {
    follow,
    previous,
    stream,
    run: id,
    taskmanager: taskmanager === true ? 'first' : taskmanager,
    tail: tail === undefined ? undefined : Number(tail),
  };
  await inspectorOf(kube).log(resource, query, { receive: show });
}
