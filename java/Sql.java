import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.internal.TableEnvironmentImpl;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.resource.ResourceManager;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.MutableURLClassLoader;

/** Runs a SQL script, which the operator has split into steps. src/flink/sql-steps.ts says what each kind of step means. */
final class Sql {
    private final List secrets = new ArrayList();
    private final Configuration initial = new Configuration();
    private TableEnvironmentImpl tables;
    private SinkNames sinks;
    private Migrations migrations;
    private boolean isPreflight;
    /** Null in the real run. */
    private SqlPreflight preflight;

    /** Its last argument is {@code preflight}, or {@code previous} to plan the script that ran before. The real run has none. */
    static void main(String[] args) throws Exception {
        ReadableConfig settings = StreamExecutionEnvironment.getExecutionEnvironment().getConfiguration();
        boolean isPrevious = args.length > 0 && args[args.length - 1].equals("previous");
        String folder = (String) settings.get(option("flinkyarn.migrations"));
        if (folder != null && !isPrevious) {
            Sql migrating = new Sql();
            migrating.migrations = new Migrations(folder);
            migrating.takeAll((String) settings.get(option("flinkyarn.secret.migrations")));
        }
        Sql sql = new Sql();
        sql.isPreflight = args.length > 0;
        sql.takeAll((String) settings.get(option(isPrevious ? "flinkyarn.secret.previous-sql" : "flinkyarn.secret.sql")));
        if (sql.isPreflight && sql.preflight.isBehind) throw new RuntimeException("flink-yarn: not planned");
    }

    private void takeAll(String steps) throws Exception {
        for (String step : steps.split(";")) {
            String[] fields = step.split(",", -1);
            for (int n = 0; n < fields.length; n++) fields[n] = URLDecoder.decode(fields[n], "UTF-8");
            try {
                take(fields[0], fields);
            } catch (Exception failure) {
                throw withoutSecrets("flink-yarn: " + fields[1], failure);
            }
        }
    }

    private void take(String kind, String[] step) throws Exception {
        if (kind.equals("secret")) secrets.add(step[2]);
        else if (kind.equals("initial")) initial.setString(step[2], step[3]);
        else if (kind.equals("start")) start(step[2].equals("alone"));
        else if (kind.equals("set")) settings().setString(step[2], step[3]);
        else if (kind.equals("reset")) reset(step[2]);
        else if (kind.equals("jar")) addJar(step[2]);
        else if (kind.equals("attempt")) attempt(step[2]);
        else if (kind.equals("migration")) migrations.execute(tables, step[2], step[3]);
        else if (kind.equals("query")) print(step[2], step[3]);
        else if (isPreflight) preflight.take(step[2]);
        else execute(step[2]);
    }

    private void execute(String statement) {
        List parsed = tables.getParser().parse(statement);
        if (parsed.size() != 1) throw new IllegalArgumentException("This is not a single statement.");
        sinks.expect(parsed.get(0));
        tables.executeInternal((Operation) parsed.get(0));
    }

    /** Each row is a JSON array of names and values, in the TaskManager's standard output. */
    private void print(String marker, String query) {
        Table rows = tables.sqlQuery(query);
        List items = new ArrayList();
        for (Object each : rows.getResolvedSchema().getColumns()) {
            Column column = (Column) each;
            String name = "`" + column.getName().replace("`", "``") + "`";
            boolean isPlain = column.getDataType().getLogicalType().getTypeRoot().name().matches("BOOLEAN|(TINY|SMALL|BIG)INT|INTEGER");
            items.add("'" + column.getName().replace("'", "''") + "', " + (isPlain ? name : "CAST(" + name + " AS STRING)"));
        }
        tables.createTemporaryView(marker, rows);
        execute("CREATE TEMPORARY TABLE " + marker + "_out (line STRING) WITH ('connector' = 'print', 'print-identifier' = '" + marker + "')");
        execute("INSERT INTO " + marker + "_out SELECT JSON_ARRAY(" + String.join(", ", items) + " NULL ON NULL) FROM " + marker);
    }

    /** What it names may be what a migration is about to create. */
    private void attempt(String statement) {
        try {
            execute(statement);
        } catch (RuntimeException absent) {
            // The script itself fails there, if the migration does not help.
        }
    }

    private void start(boolean isAlone) throws Exception {
        EnvironmentSettings.Builder environment = EnvironmentSettings.newInstance().withConfiguration(initial);
        if (isPreflight) environment.withClassLoader(new ConnectorBlocker());
        tables = TableEnvironmentImpl.create(environment.build());
        sinks = new SinkNames(tables);
        if (isPreflight) preflight = new SqlPreflight(tables, sinks);
        if (!isAlone) return;
        // The planner numbers its operators through the life of the JVM. The numbers are in names, and can be in uids.
        ClassLoader planner = tables.getPlanner().getClass().getClassLoader();
        planner.loadClass("org.apache.flink.table.planner.plan.nodes.exec.ExecNodeContext").getMethod("resetIdCounter").invoke(null, new Object[0]);
    }

    /** Flink makes the job's graph with the program's class loader, which would lack what the table environment adds. */
    private void addJar(String statement) throws Exception {
        tables.executeSql(statement);
        Field resources = TableEnvironmentImpl.class.getDeclaredField("resourceManager");
        resources.setAccessible(true);
        for (URL jar : ((ResourceManager) resources.get(tables)).getUserClassLoader().getURLs())
            ((MutableURLClassLoader) Thread.currentThread().getContextClassLoader()).addURL(jar);
    }

    private Configuration settings() {
        return tables.getConfig().getConfiguration();
    }

    static ConfigOption option(String key) {
        return ConfigOptions.key(key).stringType().noDefaultValue();
    }

    private void reset(String key) {
        for (Object each : settings().keySet()) {
            if (key.isEmpty() || key.equals(each)) settings().removeConfig(option((String) each));
        }
    }

    /** Flink logs the failure, and a session's logging knows nothing of this job's secrets. */
    private RuntimeException withoutSecrets(String place, Exception failure) {
        String trace = ExceptionUtils.stringifyException(failure);
        String masked = trace;
        for (Object secret : secrets) masked = masked.replace((String) secret, "[secret]");
        return masked.equals(trace) ? new RuntimeException(place, failure) : new RuntimeException(place + "\nCaused by: " + masked);
    }
}
