/** The flags of the commands for people. Each command's code is loaded only when it runs, so that all start quickly. */
import { Command, InvalidArgumentError, Option } from 'commander';
import { address, namespaces, selector } from './arguments.ts';

/** Commander passes the arguments, then the options, as `run` declares them. */
const lazily =
  <Args extends unknown[]>(load: () => Promise<{ run(...args: Args): Promise<void> }>) =>
  async (...args: Args): Promise<void> =>
    (await load()).run(...args);

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const matching =
  (form: RegExp, expected: string) =>
  (value: string): string => {
    if (form.test(value.trim())) return value.trim();
    throw new InvalidArgumentError(`Expected ${expected}.`);
  };

const duration = matching(/^(\d+[smhd])+$/, 'a duration such as 90s');

const output = (): Option => new Option('-o, --output <format>', 'print data instead').choices(['json', 'yaml']);

const inNamespace = (name: string, description: string): Command =>
  new Command(name).description(description).option('-n, --namespace <name>', 'the namespace');

const withKubeconfig = (command: Command): Command =>
  command
    .option('--context <name>', 'the kubeconfig context (default: the current one)')
    .option('--kubeconfig <file>', 'the kubeconfig file (default: KUBECONFIG, or ~/.kube/config)');

const onKubernetes = (name: string, description: string): Command => withKubeconfig(inNamespace(name, description));

const withFiles = (command: Command): Command =>
  command
    .requiredOption('-f, --filename <file>', 'a file, a folder, or - for standard input; repeatable', collect)
    .option('-R, --recursive', 'also read the folders within a folder')
    .addOption(output());

const onHadoop = (name: string, description: string): Command =>
  onKubernetes(name, description)
    .option('--hadoop-conf <folder>', "Hadoop's *-site.xml, with no Kubernetes (default: HADOOP_CONF_DIR)")
    .addOption(new Option('--cluster <name>', 'a YarnCluster instead (default: "default")').conflicts('hadoopConf'))
    .option('--user <name>', "the Hadoop user (default: the tenant's; with a folder, HADOOP_USER_NAME or your own)");

const action = (name: string, description: string): Command =>
  onKubernetes(name, description)
    .argument('<name>', 'a FlinkJob')
    .option('--no-wait', 'ask, and return at once')
    .option('--timeout <duration>', 'how long to wait', duration, '10m');

const everyDay = [
  onKubernetes('status', 'Show the jobs and sessions, or all about one')
    .argument('[name]', 'a FlinkJob, or session/NAME')
    .option('-A, --all-namespaces', 'list those of every namespace')
    .option('-l, --selector <labels>', 'only those with these labels, as for kubectl')
    .option('--node <host>', 'only those with a container on this worker node')
    .addOption(output())
    .action(lazily(() => import('./status.ts'))),
  onKubernetes('logs', "Print a JobManager's or TaskManager's log from YARN, also after a crash")
    .argument('<name>', 'a FlinkJob, or session/NAME')
    .option('-f, --follow', 'keep printing until the application ends')
    .option('-p, --previous', 'of the application before the current one')
    .addOption(
      new Option('--run <id>', 'of a run in the history: its job id, or the start of that').conflicts('previous'),
    )
    .option('-t, --taskmanager [which]', 'a TaskManager: its number from 1, or its container id')
    .addOption(new Option('--stream <name>', 'which file').choices(['log', 'out', 'err']).default('log'))
    .option('--tail <lines>', 'only so many of the last lines', matching(/^\d+$/, 'a number of lines'))
    .action(lazily(() => import('./logs.ts'))),
  onKubernetes('history', "Show a job's runs, incidents and scalings, newest first")
    .argument('<name>', 'a FlinkJob')
    .addOption(output())
    .action(lazily(() => import('./history.ts'))),
  withKubeconfig(new Command('ui').description('Open a console in your browser, with your own rights'))
    .argument('[link]', "a link from somebody else's console, to open the same page")
    .option(
      '-n, --namespace <a,b>',
      "the namespaces (default: all if you may see them, or else the kubeconfig's)",
      namespaces,
    )
    .addOption(
      new Option('--listen <host:port>', 'an address on loopback')
        .argParser(address)
        .default({ host: '127.0.0.1', port: 0 }, '127.0.0.1, any free port'),
    )
    .option('--no-open', 'only print its address')
    .action(lazily(() => import('./ui.ts'))),
  onKubernetes('wait', 'Wait until a job is ready or complete, and fail as soon as it stalls')
    .argument('<name>', 'a FlinkJob, or session/NAME')
    .addOption(new Option('--for <state>', 'what to wait for').choices(['ready', 'complete']).default('ready'))
    .option('--timeout <duration>', 'how long to wait (default: no limit)', duration)
    .action(lazily(() => import('./wait.ts'))),
  withFiles(onKubernetes('run', 'Apply one FlinkJob, and follow it to its end or, if it has none, until it is ready'))
    .addOption(new Option('--for <state>', 'wait for this in any case').choices(['ready', 'complete']))
    .option('--timeout <duration>', 'how long to wait (default: no limit)', duration)
    .action(lazily(() => import('./run.ts'))),
  action('suspend', 'Stop a job, keeping its state').action(lazily(() => import('./suspend.ts'))),
  action('resume', 'Start a suspended job from its state').action(lazily(() => import('./resume.ts'))),
  action('restart', 'Restart a job in a new application, with its state and a freshly fetched jar').action(
    lazily(() => import('./restart.ts')),
  ),
  action('savepoint', 'Take a savepoint of a running job, and print its path')
    .addOption(new Option('--format <type>', 'its format (default: canonical)').choices(['canonical', 'native']))
    .action(lazily(() => import('./savepoint.ts'))),
];

const fleet = [
  onKubernetes('usage', 'Add up the memory and cores that jobs and sessions hold now')
    .option('-A, --all-namespaces', 'those of every namespace')
    .option('-l, --selector <labels>', 'only those with these labels, as for kubectl')
    .option(
      '--by <what>',
      'namespace, queue, cluster, job or label=KEY',
      matching(/^(namespace|queue|cluster|job|label[=:]\S+)$/, 'namespace, queue, cluster, job or label=KEY'),
      'namespace',
    )
    .addOption(
      new Option('--waste', 'the jobs that hold more memory than is advised, the largest saving first').conflicts('by'),
    )
    .addOption(output())
    .action(lazily(() => import('./usage.ts'))),
  withKubeconfig(
    new Command('rollout').description('Move outdated jobs and sessions to new applications, a few at a time'),
  )
    .option('-n, --namespace <a,b>', "the namespaces (default: the kubeconfig's)", namespaces)
    .addOption(new Option('-A, --all-namespaces', 'those of every namespace').conflicts('namespace'))
    .option('-l, --selector <labels>', 'only those with these labels, as for kubectl', selector)
    .option('--node <host>', 'those with a container on this worker node, outdated or not; repeatable', collect)
    .option('--all', 'also those that are up to date')
    .option('--cluster <name>', 'the YarnCluster', 'default')
    .option(
      '--max-concurrent <number>',
      'how many at once, or a percentage',
      matching(/^[1-9]\d*%?$/, 'a number, or a percentage such as 10%'),
      '1',
    )
    .option('--max-failures <number>', 'stall when more than this have failed', matching(/^\d+$/, 'a number'), '0')
    .option('--dry-run', 'only list what would move')
    .option('--no-wait', 'ask, and return at once')
    .option('--timeout <duration>', 'how long to wait (default: no limit)', duration)
    .action(lazily(() => import('./rollout.ts'))),
];

const beforeApplying = [
  withFiles(inNamespace('validate', 'Check manifests, with no cluster')).action(lazily(() => import('./validate.ts'))),
  withFiles(inNamespace('render', 'Print what YARN and Flink would be given, with no cluster')).action(
    lazily(() => import('./render.ts')),
  ),
  withFiles(onKubernetes('plan', 'Say whether applying would restart a job, how, and from which state'))
    .option(
      '--preflight',
      'also run its main(), and try whether the state fits, in a JobManager that this starts and ends',
    )
    .action(lazily(() => import('./plan.ts'))),
  onKubernetes('sql', 'Run a script that ends in a query, print its rows, and remove what that started')
    .option('-f, --filename <file>', 'the script, or - for standard input', '-')
    .option('--like <job>', "borrow this FlinkJob's files, variables, settings and Flink version")
    .option('--cluster <name>', 'the YarnCluster, without --like (default: "default")')
    .option('--limit <rows>', 'stop after so many rows', matching(/^[1-9]\d*$/, 'a number above 0'), '100')
    .addOption(new Option('-o, --output <format>', 'print each row as a line of JSON').choices(['json']))
    .action(lazily(() => import('./sql.ts'))),
];

const settingUp = [
  onHadoop('doctor', 'Check each hop to Hadoop in turn, and say how to fix the first that fails')
    .option('--queue <name>', "the queue to check (default: the tenant's first)")
    .option('--distribution <uri>', "a Flink folder on HDFS to check (default: the YarnCluster's)")
    .addOption(output())
    .action(lazily(() => import('./doctor.ts'))),
  onHadoop('publish', 'Put a Flink distribution on HDFS')
    .argument('<dir|tgz>', "Flink's download, unpacked or not")
    .option('--to <folder>', 'where on HDFS (default: /flink/<version>)')
    .action(lazily(() => import('./publish.ts'))),
  onHadoop('upload', 'Put a jar on HDFS, and print its URI')
    .argument('<jar>', 'the local file')
    .option('--to <uri>', 'a name that ends in .jar, or a folder (default: /user/<user>/jars)')
    .option('--overwrite', 'replace a different file of that name')
    .action(lazily(() => import('./upload.ts'))),
  onHadoop(
    'import',
    "Write manifests from `flink run` commands, scripts, SQL files, Apache's manifests or running jobs",
  )
    .argument('[command...]', 'the command line, after any options; - reads it from standard input')
    .option(
      '-f, --filename <file>',
      "a shell script, a SQL script, or manifests of Apache's operator; repeatable",
      collect,
    )
    .option('--application <id>', 'adopt the jobs of this application; repeatable', collect)
    .option('--all', "adopt the jobs of all the user's Flink applications")
    .option('--name <name>', "the resource's name (default: the job's, or the jar's)")
    .option('--jar <uri>', 'the jarURI, where the source does not tell it')
    .addOption(output())
    .passThroughOptions()
    .action(lazily(() => import('./import.ts'))),
];

const under = (heading: string, group: Command[]): Command[] => group.map((command) => command.helpGroup(heading));

export const commands = [
  ...under('Running jobs:', everyDay),
  ...under('Running a fleet:', fleet),
  ...under('Before applying:', beforeApplying),
  ...under('Setting up:', settingUp),
];
