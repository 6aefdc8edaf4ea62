import { cp, mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { run } from './command.ts';
import { kerberosOptions, QUICK_JVM } from './hadoop.ts';
import { flinkDefaults } from './manifests.ts';
import { SANDBOX_ID } from './processes.ts';
import type { Flink, Sandbox } from './state.ts';

type Strings = Record<string, string>;

function applicationIdIn(printed: string): string {
  const [id] = printed.match(/application_\d+_\d+/) ?? [];
  if (!id) throw new Error(`Flink named no application:\n${printed}`);
  return id;
}

/** Flink's own command line, of the distribution with that name, such as `1.20`. Each call returns what it printed. */
export class FlinkCli {
  readonly #sandbox: Sandbox;
  readonly #flink: Flink;

  constructor(sandbox: Sandbox, name: string) {
    const flink = sandbox.flinks.find((each) => each.name === name);
    if (!flink) throw new Error(`The sandbox has no Flink ${name}.`);
    this.#sandbox = sandbox;
    this.#flink = flink;
  }

  /** `bin/flink` with no Hadoop, and no settings but these files: the `data` of a client ConfigMap. */
  async withOnly(files: Strings, ...args: string[]): Promise<string> {
    const dir = await this.#newConfDir();
    for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text);
    return this.#run('flink', args, dir, { HADOOP_CONF_DIR: '', HADOOP_CLASSPATH: '' });
  }

  /** `bin/flink`, set up for the sandbox's YARN as the user `flink`, with `config` on top. */
  flink(args: string[], config: Strings = {}): Promise<string> {
    return this.#runOnYarn('flink', args, config);
  }

  /** `bin/yarn-session.sh`, likewise. */
  yarnSession(args: string[], config: Strings = {}): Promise<string> {
    return this.#runOnYarn('yarn-session.sh', args, config);
  }

  /** Returns the application's id. */
  async startSession(config: Strings = {}): Promise<string> {
    return applicationIdIn(await this.yarnSession(['--detached'], config));
  }

  /** Starts a jar in application mode, and returns the application's id. */
  async startApplication(jarAndArgs: string[], config: Strings = {}): Promise<string> {
    const verb = this.#flink.name.startsWith('1.') ? 'run-application' : 'run';
    return applicationIdIn(await this.flink([verb, '--target', 'yarn-application', ...jarAndArgs], config));
  }

  async #runOnYarn(script: string, args: string[], config: Strings): Promise<string> {
    const { hadoop } = this.#sandbox;
    const { home, path } = this.#flink;
    const dir = await this.#newConfDir();
    await cp(join(home, 'conf'), dir, { recursive: true });
    const stock = parse(await readFile(join(dir, 'config.yaml'), 'utf8')) as { env: { java: { opts: Strings } } };
    const defaults = flinkDefaults(this.#sandbox);
    const settings = {
      ...defaults,
      'env.java.opts.all': `${stock.env.java.opts.all} ${defaults['env.java.opts.all']}`.trim(),
      'yarn.provided.lib.dirs': ['lib', 'plugins'].map((part) => `${hadoop.fileSystem}${path}/${part}`).join(';'),
      // A detached session notes its id here, where later calls of bin/flink would pick it up.
      'yarn.properties-file.location': dir,
      ...config,
    };
    const lines = Object.entries(settings).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
    await writeFile(join(dir, 'config.yaml'), lines.join(''));
    const env = { HADOOP_CONF_DIR: hadoop.confDir, HADOOP_CLASSPATH: hadoop.classpath, HADOOP_USER_NAME: 'flink' };
    return this.#run(script, args, dir, env);
  }

  #newConfDir(): Promise<string> {
    return mkdtemp(join(this.#sandbox.dir, 'data/flink-cli-'));
  }

  #run(script: string, args: string[], confDir: string, env: Strings): Promise<string> {
    const { id, dir, javaHome } = this.#sandbox;
    return run(join(this.#flink.home, 'bin', script), args, {
      env: {
        JAVA_HOME: javaHome,
        JAVA_TOOL_OPTIONS: [...QUICK_JVM, ...kerberosOptions(this.#sandbox.hadoop)].join(' '),
        FLINK_CONF_DIR: confDir,
        FLINK_LOG_DIR: join(dir, 'logs'),
        [SANDBOX_ID]: id,
        ...env,
      },
    });
  }
}
