import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLConnection;
import java.net.URLStreamHandler;
import java.util.Collections;
import java.util.Enumeration;
import java.util.Set;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.util.ExceptionUtils;

/**
 * Keeps a preflight from the connectors that can create their table while a query is only parsed or planned. This class
 * loader offers a second factory under each of their names, and Flink then refuses to choose one. That holds wherever the
 * table is defined. A catalog that brings its own factory is not affected, and its tables exist already.
 */
final class ConnectorBlocker extends ClassLoader {
    private static final Class[] BLOCKED = {Hudi.class, Iceberg.class, Paimon.class};

    ConnectorBlocker() {
        super(ConnectorBlocker.class.getClassLoader());
    }

    /** Flink's refusal lists the classes of the factories. */
    static boolean hasCaused(Throwable failure) {
        return ExceptionUtils.findThrowableWithMessage(failure, ConnectorBlocker.class.getName()).isPresent();
    }

    protected Enumeration findResources(String name) throws IOException {
        if (!name.equals("META-INF/services/" + Factory.class.getName())) return Collections.emptyEnumeration();
        return Collections.enumeration(Collections.singleton(new URL("flink-yarn", "", -1, name, new ServiceFile())));
    }

    static class ServiceFile extends URLStreamHandler {
        protected URLConnection openConnection(URL url) {
            return new URLConnection(url) {
                public void connect() {}

                public InputStream getInputStream() {
                    StringBuilder lines = new StringBuilder();
                    for (Class factory : BLOCKED) lines.append(factory.getName()).append('\n');
                    return new ByteArrayInputStream(lines.toString().getBytes());
                }
            };
        }
    }

    /** Flink calls it only if the real connector is absent. */
    public abstract static class Blocked implements DynamicTableSourceFactory, DynamicTableSinkFactory {
        public DynamicTableSource createDynamicTableSource(DynamicTableFactory.Context table) {
            throw absent();
        }

        public DynamicTableSink createDynamicTableSink(DynamicTableFactory.Context table) {
            throw absent();
        }

        private RuntimeException absent() {
            return new IllegalStateException("No jar of the job has the connector '" + factoryIdentifier() + "'.");
        }

        public abstract String factoryIdentifier();

        public Set requiredOptions() {
            return Collections.emptySet();
        }

        public Set optionalOptions() {
            return Collections.emptySet();
        }
    }

    /** It creates the table that a batch job writes. */
    public static class Hudi extends Blocked {
        public String factoryIdentifier() {
            return "hudi";
        }
    }

    public static class Iceberg extends Blocked {
        public String factoryIdentifier() {
            return "iceberg";
        }
    }

    /** It creates a table that has the option {@code auto-create}. */
    public static class Paimon extends Blocked {
        public String factoryIdentifier() {
            return "paimon";
        }
    }
}
