import { unicodeEscape } from '../flink/settings.ts';
import { MASK } from '../runtime/mask.ts';

const ENTRY = '%d{yyyy-MM-dd HH:mm:ss,SSS} %-5p %c - ';

/** Spelt out unit by unit, a secret means nothing to a properties file, a layout or a regular expression. */
export const inLayout = (secret: string): string => secret.replace(/[^]/g, (unit) => `\\${unicodeEscape(unit)}`);

/** As it starts, Flink logs each setting, and hides only those whose keys have a word such as "password". */
const valueAfter = (key: string): string => `(?s:(?<=property: ${inLayout(key)}, ).+(?=.))`;

function layout(secrets: string[], secretKeys: string[]): string {
  const patterns = [...secretKeys.map(valueAfter), ...secrets.map(inLayout)];
  if (patterns.length === 0) return `${ENTRY}%m%n`;
  return `${ENTRY}%replace{%m%n%ex}{${patterns.join('|')}}{${MASK}}
appender.container.layout.alwaysWriteExceptions = false`;
}

/** The default for `logConfiguration`: one rolling file, in the folder that YARN serves. `secrets` has the longest first. */
export const log4jProperties = (secrets: string[], secretKeys: string[] = []): string => `\
rootLogger.level = INFO
rootLogger.appenderRef.container.ref = container

appender.container.type = RollingFile
appender.container.name = container
appender.container.fileName = \${sys:log.file}
appender.container.filePattern = \${sys:log.file}.%i
appender.container.layout.type = PatternLayout
appender.container.layout.pattern = ${layout(secrets, secretKeys)}
appender.container.size.type = SizeBasedTriggeringPolicy
appender.container.size.size = 100MB
appender.container.history.type = DefaultRolloverStrategy
appender.container.history.max = 5
`;

/** The file beside jobmanager.log that the settings below make. */
export const CONTAINERS_LOG = 'jobmanager.log.containers';

/**
 * Flink usually hears of a TaskManager's end from the TaskManager first, and then logs YARN's diagnostics only at the
 * level DEBUG. This keeps that one message, which alone says that a container was killed for memory.
 */
export const ENDED_CONTAINERS = `
rootLogger.appenderRef.container.level = INFO
logger.ended.name = org.apache.flink.yarn.YarnResourceManagerDriver
logger.ended.level = DEBUG
logger.ended.appenderRef.ended.ref = ended

appender.ended.type = RollingFile
appender.ended.name = ended
appender.ended.fileName = \${sys:log.file}.containers
appender.ended.filePattern = \${sys:log.file}.containers.%i
appender.ended.createOnDemand = true
appender.ended.layout.type = PatternLayout
appender.ended.layout.pattern = ${ENTRY}%m%n
appender.ended.filter.only.type = RegexFilter
appender.ended.filter.only.regex = (?s)YARN ResourceManager reported the following containers completed.*
appender.ended.filter.only.onMatch = ACCEPT
appender.ended.filter.only.onMismatch = DENY
appender.ended.size.type = SizeBasedTriggeringPolicy
appender.ended.size.size = 10MB
appender.ended.history.type = DefaultRolloverStrategy
appender.ended.history.max = 1
`;
