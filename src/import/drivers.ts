/** A launch of one of Flink's own drivers, as job.python or job.sql. */
import { posix } from 'node:path';
import { variablesIn } from '../flink/sql.ts';
import { PYTHON_DRIVER } from '../launch/driver.ts';
import type { Options } from './options.ts';

export interface PythonOrSqlFields {
  job: object;
  files: { name: string; uri: string }[];
}

export const MAIN = '$internal.application.main';
const SQL_DRIVER = 'org.apache.flink.table.runtime.application.SqlDriver';
const SCRIPT_FLAG = /^(-py|--python)$/;
const MODULE_FLAG = /^(-pym|--pyModule)$/;

export const PYTHON_OPTIONS = {
  '-pyfs --pyFiles': 'python.files',
  '-pyreq --pyRequirements': 'python.requirements',
  '-pyarch --pyArchives': 'python.archives',
  '-pyexec --pyExecutable': 'python.executable',
  '-pyclientexec --pyClientExecutable': 'python.client.executable',
  '-pypath --pyPythonPath': 'python.pythonpath',
};
const DRIVER_FLAGS = new Map(
  Object.entries(PYTHON_OPTIONS).flatMap(([names, key]) => names.split(' ').map((name) => [name, key])),
);

const listed = (text = ''): string[] => text.split(',').flatMap((item) => item.trim() || []);

/** The file or module that the driver's arguments start with. */
export const entryOf = ([flag = '', entry]: string[]): string | undefined =>
  SCRIPT_FLAG.test(flag) || MODULE_FLAG.test(flag) ? entry : undefined;

function executableOf(options: Options): string | undefined {
  const [forWorkers, forDriver] = [options.text('python.executable'), options.text('python.client.executable')];
  if (forWorkers && forDriver && forWorkers !== forDriver)
    options.notes.push(`${forDriver} is left out: the driver runs on YARN too, with the workers' interpreter.`);
  return forWorkers ?? forDriver;
}

function pythonFields(options: Options, words: string[]): PythonOrSqlFields {
  // Apache's manifests have all of the driver's flags among the arguments.
  const given = [...words];
  const entries: string[] = [];
  for (let key = DRIVER_FLAGS.get(given[0] ?? ''); key || entryOf(given); key = DRIVER_FLAGS.get(given[0] ?? '')) {
    const [typed = '', value = ''] = given.splice(0, 2);
    if (key) options.rest.set(key, value);
    else entries.push(typed, value);
  }
  const [[flag = '', entry = ''], args] = [entries, given];
  const file = (place: string): { name: string; uri: string } => ({
    name: posix.basename(place),
    uri: options.remote(place),
  });
  const script = SCRIPT_FLAG.test(flag) ? entry : undefined;
  const imported = listed(options.text('python.files'));
  const archives = listed(options.text('python.archives')).map((archive) => {
    const [place = '', folder] = archive.split('#');
    return { ...file(place), ...(folder && { name: folder }), as: 'archive' };
  });
  if (options.text('python.requirements') !== undefined)
    options.notes.push('The requirements file is left out: install its packages in the virtual environment.');
  const python = {
    ...(script === undefined ? { module: entry } : { script: posix.basename(script) }),
    files: imported.map((place) => posix.basename(place)),
    executable: executableOf(options),
  };
  return { job: { python, args }, files: [...[...new Set([script ?? [], imported].flat())].map(file), ...archives] };
}

function sqlFields({ notes }: Options, name: string, { script }: { script?: string }): PythonOrSqlFields {
  if (script === undefined) {
    notes.push(`The SQL script is not copied. Store it: kubectl create configmap ${name} --from-file=job.sql=…`);
    return { job: { sql: { configMapKeyRef: { name, key: 'job.sql' } } }, files: [] };
  }
  const literals = [...new Set(variablesIn(script))].map((variable) => `--from-literal=${variable}=…`).join(' ');
  if (literals)
    notes.push(
      `The script's secrets and variables come from a Secret: kubectl create secret generic ${name}-sql ${literals}`,
    );
  return {
    job: { sql: { script, variablesFrom: literals ? [{ secretRef: { name: `${name}-sql` } }] : [] } },
    files: [],
  };
}

export function pythonOrSqlFields(
  options: Options,
  { args, sql }: { args: string[]; sql?: { script?: string } },
  name: string,
): PythonOrSqlFields | undefined {
  const main = options.rest.get(MAIN);
  // The driver's argument may hold passwords anywhere.
  if (sql || main === SQL_DRIVER) return sqlFields(options, name, sql ?? {});
  return main === PYTHON_DRIVER ? pythonFields(options, args) : undefined;
}
