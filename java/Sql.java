import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.internal.TableEnvironmentImpl;
import org.apache.flink.table.resource.ResourceManager;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.MutableURLClassLoader;

/** Runs a SQL script, which the operator has split into steps. src/flink/sql-steps.ts says what each kind of step means. */
final class Sql {
    private final List secrets = new ArrayList();
    private final Configuration initial = new Configuration();
    private TableEnvironmentImpl tables;
    private boolean isPreflight;
    /** Null in the real run. */
    private SqlPreflight preflight;

    /** Takes {@code preflight}, or nothing. */
    static void main(String[] args) throws Exception {
        Sql sql = new Sql();
        sql.isPreflight = args.length > 0;
        Object steps = StreamExecutionEnvironment.getExecutionEnvironment().getConfiguration().get(option("flinkyarn.secret.sql"));
        for (String step : ((String) steps).split(";")) {
            String[] fields = step.split(",", -1);
            for (int n = 0; n < fields.length; n++) fields[n] = URLDecoder.decode(fields[n], "UTF-8");
            try {
                sql.take(fields[0], fields);
            } catch (Exception failure) {
                throw sql.withoutSecrets("flink-yarn: " + fields[1], failure);
            }
        }
        if (sql.isPreflight && sql.preflight.isBehind) throw new RuntimeException("flink-yarn: not planned");
    }

    private void take(String kind, String[] step) throws Exception {
        if (kind.equals("secret")) secrets.add(step[2]);
        else if (kind.equals("initial")) initial.setString(step[2], step[3]);
        else if (kind.equals("start")) start(step[2].equals("alone"));
        else if (kind.equals("set")) settings().setString(step[2], step[3]);
        else if (kind.equals("reset")) reset(step[2]);
        else if (kind.equals("jar")) addJar(step[2]);
        else if (isPreflight) preflight.take(step[2]);
        else tables.executeSql(step[2]);
    }

    private void start(boolean isAlone) throws Exception {
        EnvironmentSettings.Builder environment = EnvironmentSettings.newInstance().withConfiguration(initial);
        if (isPreflight) environment.withClassLoader(new ConnectorBlocker());
        tables = TableEnvironmentImpl.create(environment.build());
        if (isPreflight) preflight = new SqlPreflight(tables);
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
