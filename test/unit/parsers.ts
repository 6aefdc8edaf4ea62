/** Each parser of text that we wrote, with the pieces that its input is made of. */
import fc from 'fast-check';
import { itemsOf } from '../../src/import/lists.ts';
import { emptyLaunch } from '../../src/import/launch.ts';
import { manifestOf } from '../../src/import/manifest.ts';
import { launchesOf } from '../../src/import/script.ts';
import { commandsOf } from '../../src/import/shell.ts';
import { withSql } from '../../src/import/sql.ts';
import { parseManifests } from '../../src/manifests/read.ts';
import { remarksOnJob, settingsOfScript } from '../../src/controllers/job/script.ts';
import { explainProgramError, lostTaskManager, rootCause, tellingLines } from '../../src/flink/errors.ts';
import { stepsOf } from '../../src/flink/sql-steps.ts';
import { loggedOutput, pythonTraceback } from '../../src/flink/traceback.ts';
import { readDefinitions } from '../../src/hadoop/site-xml.ts';
import { knownCause } from '../../src/launch/causes.ts';
import { diagnosticsIn, workersIn } from '../../src/launch/container-logs.ts';

const BLANKS = [' ', '\n', '\t', 'a', '1', '.'];
const DATE = '2026-01-01 00:00:00,000 ';

export const PARSERS = {
  'stack traces': {
    pieces: [
      'a.B\n\tat ',
      '\tat ',
      '(',
      ')',
      'Caused by: ',
      'Exception: ',
      'flink-yarn: ',
      "'",
      '  File "',
      '", line 1',
      'ProgramInvocationException: The class ',
      "IllegalArgumentException: Could not parse value '",
      'Heartbeat of TaskManager with id ',
      'java.lang.LinkageError: ',
    ],
    parse: (text) => [rootCause, explainProgramError, lostTaskManager, pythonTraceback].map((each) => each(text)),
  },
  logs: {
    pieces: [
      DATE,
      'ERROR ',
      ' INFO ',
      '[',
      ']',
      '- ',
      'a.PythonDriver ',
      'container_1',
      'Worker ',
      '(',
      ':1)',
      'is terminated. Diagnostics:',
      'ContainerStatus: [ContainerId: c,',
      'Diagnostics: ',
      'beyond virtual memory limit.',
      '; ',
    ],
    parse: (text) => [
      tellingLines(text),
      loggedOutput(text),
      workersIn(text, 'application_1_1'),
      diagnosticsIn(text, 'c'),
      knownCause({ process: 'JobManager', diagnostics: text, output: text }),
    ],
  },
  SQL: {
    pieces: [
      ';',
      "'",
      '`',
      '"',
      '--',
      '/*',
      '*/',
      '=',
      'SET ',
      'RESET ',
      'INSERT ',
      'EXECUTE STATEMENT SET BEGIN ',
      'BEGIN STATEMENT SET;',
      'END;',
      'CREATE TABLE ',
      '${',
      '}',
      "'password'='",
    ],
    parse(script) {
      remarksOnJob({ job: { sql: { script } } });
      withSql(emptyLaunch('FlinkJob'), [script]);
      stepsOf({ script }, { values: new Map(), secrets: [] });
      settingsOfScript(script, false);
    },
  },
  XML: {
    pieces: [
      '<a>',
      '</a>',
      '<property>',
      '</property>',
      '<name>',
      '<',
      '>',
      '<!--',
      '<![CDATA[',
      '&',
      ';',
      '"',
      '<a b="',
      '<include href="core-site.xml"/>',
      '\0',
    ],
    parse: (text) => readDefinitions({ 'core-site.xml': `<configuration>${text}</configuration>` }),
  },
  shell: {
    pieces: [
      'flink run a.jar ',
      'flink run ',
      '-yt ',
      '-Da=',
      'sql-client.sh ',
      'A=',
      '$A',
      '"',
      "'",
      '\\',
      '$(',
      ')',
      '${',
      '}',
      '`',
      ';',
      '|',
      '&&',
      '#',
      '<<E\n',
      'f() { ',
      'eval ',
      '/',
      '-',
      '[',
    ],
    parse: async (text) =>
      (await launchesOf(commandsOf(text), async () => 'SELECT 1')).map((launch) => manifestOf(launch, {})),
  },
  'YAML and lists': {
    pieces: ['a: ', '- ', '[', ']', '{', '}', ',', '&a ', '*a', '"', "'", ';', '---\n', '<<: ', '? '],
    parse: (text) => [parseManifests('a', text), itemsOf(text)],
  },
};

/** A few pieces, then a few that are repeated up to `length`, then a few more. Such input finds runaway patterns. */
export function inputsFor({ pieces }, length, numRuns, seed = 1) {
  const some = (minLength) =>
    fc.array(fc.constantFrom(...pieces, ...BLANKS), { minLength, maxLength: 3 }).map((all) => all.join(''));
  return fc.sample(fc.tuple(some(0), some(1), some(0)), { seed, numRuns }).map(([start, unit, end]) => ({
    shape: JSON.stringify([start, unit, end]),
    text: start + unit.repeat(Math.ceil(length / unit.length)) + end,
  }));
}
