import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.table.api.internal.TableEnvironmentImpl;
import org.apache.flink.table.delegation.Executor;
import org.apache.flink.table.operations.CreateTableASOperation;
import org.apache.flink.table.operations.SinkModifyOperation;
import org.apache.flink.table.operations.StatementSetOperation;

/** Writes each sink's table into its description. The planner does so for only some connectors, and not for files or Paimon. */
final class SinkNames implements InvocationHandler {
    private final Object executor;
    private List tables = new ArrayList();

    SinkNames(TableEnvironmentImpl environment) throws Exception {
        Field field = TableEnvironmentImpl.class.getDeclaredField("execEnv");
        field.setAccessible(true);
        executor = field.get(environment);
        field.set(environment, Proxy.newProxyInstance(Executor.class.getClassLoader(), new Class[] {Executor.class}, this));
    }

    /** This operation is executed next. */
    void expect(Object operation) {
        tables = new ArrayList();
        boolean isSet = operation instanceof StatementSetOperation;
        for (Object each : isSet ? ((StatementSetOperation) operation).getOperations() : Collections.singletonList(operation)) {
            if (each instanceof SinkModifyOperation)
                tables.add(((SinkModifyOperation) each).getContextResolvedTable().getIdentifier().asSummaryString());
            if (each instanceof CreateTableASOperation)
                tables.add(((CreateTableASOperation) each).getCreateTableOperation().getTableIdentifier().asSummaryString());
        }
    }

    public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
        if (method.getName().equals("createPipeline")) name((List) args[0]);
        try {
            return method.invoke(executor, args);
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
        }
    }

    /** Newer planners give several INSERTs into one table a single sink. */
    private void name(List sinks) {
        List names = sinks.size() == tables.size() ? tables : new ArrayList(new LinkedHashSet(tables));
        for (int n = 0; n < sinks.size() && names.size() == sinks.size(); n++) {
            Transformation sink = (Transformation) sinks.get(n);
            if (!String.valueOf(sink.getDescription()).contains("Sink(table=")) sink.setDescription("[0]:Sink(table=[" + names.get(n) + "])");
        }
    }
}
