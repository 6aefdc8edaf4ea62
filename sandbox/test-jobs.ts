/** Builds the Java programs of test/jobs/ into the cache, and puts their jars under hdfs:///jobs/. */
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached } from './cache.ts';
import { flinkHome } from './downloads.ts';
import { Hdfs } from './hdfs.ts';
import { digestOfFiles, filesUnder } from './sources.ts';
import type { Sandbox } from './state.ts';
import { jdkTool } from './tools.ts';

const SOURCES = fileURLToPath(new URL('../test/jobs', import.meta.url));
/** What compiles against this version runs on the later ones too. */
const COMPILE_AGAINST = '1.20.3';
const PUBLISHED = '/jobs/.test-jobs';

interface Jar {
  /** Paths among the compiled classes. */
  contents: string[];
  manifest?: Record<string, string>;
}

const FACTORIES = 'META-INF/services/org.apache.flink.table.factories.Factory';
const FILE_SYSTEMS = 'META-INF/services/org.apache.flink.core.fs.FileSystemFactory';

/** In order: a jar may hold an earlier one under lib/. */
const JARS: Record<string, Jar> = {
  'extra.jar': { contents: ['extra'] },
  'inner.jar': { contents: ['inner'] },
  'counter.jar': { contents: ['jobs'], manifest: { 'Main-Class': 'jobs.Counter' } },
  'large-state.jar': { contents: ['jobs'], manifest: { 'Main-Class': 'jobs.LargeState' } },
  'rebuilt-counter.jar': { contents: ['jobs'], manifest: { 'Main-Class': 'jobs.RebuiltCounter' } },
  'throttled.jar': { contents: ['throttled'], manifest: { 'Main-Class': 'throttled.Throttled' } },
  'shaped.jar': { contents: ['throttled'], manifest: { 'Main-Class': 'throttled.Shaped' } },
  'sql.jar': { contents: ['sql', FACTORIES], manifest: { 'Main-Class': 'sql.Statements' } },
  'plugin.jar': { contents: ['plugin', FILE_SYSTEMS] },
  'no-entry-class.jar': { contents: ['jobs'] },
  'nested-lib.jar': { contents: ['jobs', 'lib/inner.jar'], manifest: { 'Main-Class': 'jobs.Inspect' } },
  'program-class.jar': {
    contents: ['jobs'],
    manifest: {
      'Main-Class': 'jobs.NoJob',
      'program-class': 'jobs.CounterUnderANameSoLongThatTheManifestHasToWrapItOntoASecondLine',
    },
  },
};

async function build(target: string, scratch: string, sources: string[]): Promise<void> {
  const classpath = join(await flinkHome(COMPILE_AGAINST), 'lib/*');
  await jdkTool('javac', [
    '--release',
    '8',
    '-proc:none',
    '-encoding',
    'UTF-8',
    '-cp',
    classpath,
    '-d',
    scratch,
    ...sources,
  ]);
  await mkdir(target);
  await mkdir(join(scratch, 'lib'));
  await mkdir(dirname(join(scratch, FACTORIES)), { recursive: true });
  await writeFile(join(scratch, FACTORIES), 'sql.NotingCatalogs\n');
  await writeFile(join(scratch, FILE_SYSTEMS), 'plugin.Plugged\n');
  for (const [name, { contents, manifest = {} }] of Object.entries(JARS)) {
    const lines = Object.entries(manifest).map(([key, value]) => `${key}: ${value}\n`);
    await writeFile(join(scratch, 'manifest'), lines.join(''));
    await jdkTool('jar', ['--create', '--file', join(target, name), '--manifest', 'manifest', ...contents], scratch);
    await copyFile(join(target, name), join(scratch, 'lib', name));
  }
}

/** The local folder with the test jars, rebuilt when their sources or this recipe change. */
export async function testJars(): Promise<string> {
  const sources = await filesUnder(SOURCES, '.java');
  return cached(
    `test-jobs-${await digestOfFiles(sources, JSON.stringify(JARS))}`,
    'Compiling the test jobs',
    (target, scratch) => build(target, scratch, sources),
  );
}

/** Leaves unchanged jars alone: YARN refuses a file that was replaced after its application was submitted. */
export async function publishTestJobs(sandbox: Sandbox): Promise<void> {
  const hdfs = new Hdfs(sandbox.hadoop);
  const jars = await testJars();
  if ((await hdfs.exists(PUBLISHED)) && (await hdfs.read(PUBLISHED)).toString() === jars) return;
  await hdfs.upload(jars, '/jobs');
  await hdfs.put(PUBLISHED, jars);
}
