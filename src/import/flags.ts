/** The flags of Flink's commands, and what each says about a launch. */
import { currentName } from '../flink/names.ts';
import { PYTHON_DRIVER } from '../launch/driver.ts';
import { MAIN, PYTHON_OPTIONS } from './drivers.ts';
import type { Launch } from './launch.ts';

export interface Flag {
  names: string[];
  takesValue: boolean;
  apply(launch: Launch, value: string, typed: string): void;
}

const flag = (names: string, takesValue: boolean, apply: Flag['apply']): Flag => ({
  names: names.split(' '),
  takesValue,
  apply,
});

const option = (names: string, key: string, read = (value: string): string => value): Flag =>
  flag(names, true, ({ settings }, value) => {
    settings[key] = read(value);
  });

const dropped = (names: string, takesValue: boolean, why?: string): Flag =>
  flag(names, takesValue, ({ notes }, _, typed) => {
    if (why) notes.push(`${typed} is left out: ${why}.`);
  });

const define: Flag['apply'] = ({ settings }, pair) => {
  const [key = '', ...value] = pair.split('=');
  settings[currentName(key.trim())] = value.length > 0 ? value.join('=') : 'true';
};

/** On these flags a bare number means mebibytes. */
const withUnit = (size: string): string => (/^\d+$/.test(size) ? `${size}m` : size);

/** As `yarn-session.sh` spells them. `flink run` puts a `y` before the short name, and `yarn` before the long. */
export const YARN_FLAGS = [
  option('-id --applicationId', 'yarn.application.id'),
  option('-qu --queue', 'yarn.application.queue'),
  option('-nm --name', 'yarn.application.name'),
  option('-nl --nodeLabel', 'yarn.application.node-label'),
  option('-s --slots', 'taskmanager.numberOfTaskSlots'),
  option('-jm --jobManagerMemory', 'jobmanager.memory.process.size', withUnit),
  option('-tm --taskManagerMemory', 'taskmanager.memory.process.size', withUnit),
  flag('-t --ship', true, ({ settings }, path) => {
    settings['yarn.ship-files'] = [settings['yarn.ship-files'], path].filter(Boolean).join(';');
  }),
  flag('-D', true, define),
  dropped('-d --detached', false),
  dropped('-q --query', false),
  dropped('-st --streaming', false),
  dropped('-j --jar', true, "Flink's own jar comes from the YarnCluster's distributions"),
  dropped('-at --applicationType', true, 'the type is always "Apache Flink"'),
  dropped('-z --zookeeperNamespace', true, 'the operator gives each cluster its own'),
  dropped('-n --container', true, 'TaskManagers are started as the jobs need them'),
];

const PYTHON_FLAGS = Object.entries(PYTHON_OPTIONS).map(([names, key]) => option(names, key));

export const RUN_FLAGS = [
  option('-c --class', MAIN),
  option('-p --parallelism', 'parallelism.default'),
  option('-s --fromSavepoint', 'execution.state-recovery.path'),
  option('-t --target -e --executor', 'execution.target'),
  flag('-n --allowNonRestoredState', false, (launch) =>
    define(launch, 'execution.state-recovery.ignore-unclaimed-state', ''),
  ),
  flag('-C --classpath', true, ({ classpath }, url) => void classpath.push(url)),
  flag('-j --jarfile', true, (launch, jar) => void Object.assign(launch, { jar })),
  flag('-a --arguments', true, ({ args }, value) => void args.push(value)),
  flag('-m --jobmanager', true, ({ notes, settings }, address) => {
    if (address === 'yarn-cluster') settings['execution.target'] ??= address;
    else notes.push(`-m ${address} is left out: name a session by its application id.`);
  }),
  flag('-D', true, define),
  dropped('-d --detached', false),
  dropped('-q --sysoutLogging', false),
  dropped('-sae --shutdownOnAttachedExit', false, 'the job runs until its FlinkJob is deleted or suspended'),
  dropped(
    '-cm --claimMode -rm --restoreMode',
    true,
    "a savepoint is never claimed; for the job's own checkpoints, set job.claimState",
  ),
  dropped('-z --zookeeperNamespace', true, 'the operator gives each cluster its own'),
  flag('-py --python -pym --pyModule', true, ({ args, settings }, entry, typed) => {
    args.unshift(typed, entry);
    settings[MAIN] = PYTHON_DRIVER;
  }),
  ...PYTHON_FLAGS,
  ...YARN_FLAGS.map((each) => ({
    ...each,
    names: each.names.map((name) => name.replace(/^--?/, (dashes) => (dashes === '-' ? '-y' : '--yarn'))),
  })),
];

/** `args` gets the flags that name SQL, in pairs. */
export const SQL_CLIENT_FLAGS = [
  flag(
    '-i --init -f --file -u --update',
    true,
    ({ args }, value, typed) => void args.push(typed.replace(/^-(-.).*/, '$1'), value),
  ),
  flag('-j --jar -l --library', true, ({ classpath }, path) => void classpath.push(path)),
  flag('-D', true, define),
  dropped('-s --session -hist --history', true),
  dropped('-e --endpoint', true, 'the script runs on YARN, with no gateway'),
  ...PYTHON_FLAGS,
];
