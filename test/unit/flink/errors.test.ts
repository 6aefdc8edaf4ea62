import assert from 'node:assert/strict';
import fc from 'fast-check';
import { explainProgramError, lostTaskManager, rootCause, tellingLines } from '../../../src/flink/errors.ts';
import { mainThrew, PROGRAM, trace } from './traces.ts';

const logged = (level, text) => `2026-01-02 03:04:05,678 ${level} org.apache.flink.Some    [] - ${text}\n`;

describe('the root cause of a trace', () => {
  it('is the deepest cause, with a message of several lines on one', () => {
    const text = trace('a.Outer: x', 'a.Inner: bad\nrow');
    assert.equal(rootCause(text), 'a.Inner: bad row');
    assert.equal(rootCause(text.replaceAll('\n', '\r\n')), 'a.Inner: bad row');
  });

  it('is not the cause of a suppressed exception', () => {
    assert.equal(rootCause(`${trace('a.Real: x')}\tSuppressed: a.Other\n\tCaused by: a.Aside: y\n`), 'a.Real: x');
  });

  it('is found in a suppressed exception that shares it', () => {
    const suppressed =
      '\tSuppressed: a.Closing\n\tCaused by: a.Middle: y\n\t\tat a.B.c(B.java:1)\n\tCaused by: a.Real: z\n\t\t... 3 more\n';
    const chain = 'Caused by: a.Writing: failed\n\t... 2 more\nCaused by: [CIRCULAR REFERENCE: a.Middle: y]\n';
    assert.equal(rootCause(`${trace('a.Outer: x')}${suppressed}${chain}`), 'a.Real: z');
  });

  it('names the place when there is no message', () => {
    assert.equal(
      rootCause(trace('java.lang.NullPointerException')),
      'java.lang.NullPointerException at a.B.c(B.java:1)',
    );
  });

  it("leaves out the REST API's wrapping", () => {
    const text = `Internal server error.\n<Exception on server side:\n${trace('a.B: x')}\nEnd of exception on server side>`;
    assert.equal(rootCause(text), 'a.B: x');
  });

  it('is one short line, whatever the text', () => {
    const property = fc.property(fc.array(fc.string({ size: 'large' })), (lines) => {
      assert.match(rootCause(lines.join('\n')), /^.{0,600}$/);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('an error of the program', () => {
  const flink = 'org.apache.flink.util.FlinkRuntimeException';
  for (const [situation, text, reason, message] of [
    [
      'a missing class',
      trace(`${PROGRAM}: The program's entry point class 'a.X' was not found in the jar file.`),
      'ClassNotFound',
      /a\.X/,
    ],
    ['a hidden class', trace(`${PROGRAM}: The class a.X must be public.`), 'ClassNotPublic', /a\.X/],
    [
      'no main()',
      trace(`${PROGRAM}: The given program class does not have a main(String[]) method.`),
      'NoMainMethod',
      /public static/,
    ],
    ['no job', trace('a.RestHandlerException: No jobs included in application.'), 'NoJobInProgram', /execute\(\)/],
    ['a throw', mainThrew('a.Boom', 'The class a.X must be public.'), 'MainThrew', /^a\.Boom: The class/],
    [
      'an Error',
      `${trace('a.NoSuchMethodError: f')}\tat a.PackagedProgram.callMainMethod(P.java:1)`,
      'MainThrew',
      /^a\.NoSuchMethodError: f/,
    ],
    [
      'an exit',
      mainThrew('a.UserSystemExitException', 'Flink user code attempted to exit JVM.'),
      'MainThrew',
      /System\.exit/,
    ],
    [
      'two jobs on 1.20',
      mainThrew(flink, 'Cannot have more than one execute() or executeAsync() call'),
      'MultiPartProgram',
      /job\.multiPart/,
    ],
    [
      'two jobs on 2.3',
      mainThrew(flink, 'Cannot have more than 1 streaming jobs in a single environment.'),
      'MultiPartProgram',
      /job\.multiPart/,
    ],
    [
      'collect()',
      mainThrew('a.IllegalArgumentException', 'Job client must be a CoordinationRequestGateway.'),
      'MultiPartProgram',
      /job\.multiPart/,
    ],
    [
      'a bad setting',
      mainThrew('a.IllegalArgumentException', "Could not parse value 'soon' for key 'a.b'."),
      'InvalidConfiguration',
      /a\.b/,
    ],
  ]) {
    it(`is explained for ${situation}, from a reply or a log`, () => {
      const log =
        logged('ERROR', 'Fatal error') + text + '\n' + logged('WARN', 'Later') + trace('a.X: y', 'a.Z: unrelated');
      for (const problem of [text, log].map(explainProgramError)) {
        assert.equal(problem.reason, reason);
        assert.match(problem.message, message);
      }
    });
  }

  it('is not found where the cluster failed under main()', () => {
    assert.equal(explainProgramError(mainThrew('a.FlinkException', "Failed to execute job 'x'.")), undefined);
    assert.equal(explainProgramError(trace('a.AskTimeoutException: late')), undefined);
  });
});

describe("the telling lines of a dead JobManager's log", () => {
  it('are its errors with their root causes, each once and without times', () => {
    const error = logged('ERROR', 'Could not start.') + trace('a.Outer: x', 'java.net.BindException: in use');
    const log = `of a cut line\n${logged('INFO', 'Starting')}${error}${error}${logged('INFO', 'Bye')}`;
    assert.equal(tellingLines(log), 'Could not start. java.net.BindException: in use');
  });

  it('are the last trace where nothing is logged as an error', () => {
    assert.equal(tellingLines(logged('INFO', 'Shutting down.') + trace('a.B: x')), 'Shutting down. a.B: x');
    assert.equal(tellingLines(logged('INFO', 'Starting')), '');
  });

  it("are the JVM's own words on standard error", () => {
    const noise = 'SLF4J: Class path contains multiple bindings.\n';
    assert.equal(tellingLines(`${noise}Unrecognized option: -Xnope\n`), 'Unrecognized option: -Xnope');
    assert.equal(tellingLines(noise + trace('Exception in thread "main" a.B: x', 'a.C: y')), 'a.C: y');
  });
});

describe('a lost TaskManager', () => {
  it('is told from a failure of the job itself', () => {
    assert.ok(lostTaskManager('TimeoutException: Heartbeat of TaskManager with id container_1(n:1) timed out.'));
    assert.ok(lostTaskManager('JobMasterException: TaskManager with id container_1(n:1) is no longer reachable.'));
    assert.ok(!lostTaskManager(trace('a.TimeoutException: The query timed out.')));
  });
});

describe("a failure beneath the operator's own classes", () => {
  const COMPILER = '\tat org.codehaus.commons.compiler.samples.ClassBodyDemo.main(ClassBodyDemo.java:1)\n';
  const outer = trace(`${PROGRAM}: The main method caused an error: null`);
  const thrown = (...causes) =>
    `${outer}Caused by: java.lang.reflect.InvocationTargetException\n${COMPILER}Caused by: ${trace(...causes)}`;

  it("is the compiler's only if none of them has been called", () => {
    assert.equal(explainProgramError(`${outer}Caused by: a.CompileException: x\n${COMPILER}`).reason, 'CannotCompile');
    // An exception from another thread has no frame of ours.
    assert.equal(explainProgramError(thrown('a.Own: no such topic')).reason, 'MainThrew');
  });

  for (const [said, reason, message] of [
    ['own snapshot hdfs:///a b', 'SnapshotInProgram', /restore, hdfs:\/\/\/a b\./],
    ['not static: a.B', 'MainNotStatic', /of a\.B is/],
    ['cannot load a.B', 'ClassNotFound', /a\.B cannot be loaded/],
  ]) {
    it(`is ${reason} for "${said}"`, () => {
      const problem = explainProgramError(thrown(`java.lang.RuntimeException: flink-yarn: ${said}`));
      assert.equal(problem.reason, reason);
      assert.match(problem.message, message);
    });
  }
});
