import java.lang.reflect.Method;
import java.util.Collections;
import java.util.List;
import org.apache.flink.table.api.SqlParserException;
import org.apache.flink.table.api.internal.TableEnvironmentImpl;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.operations.CreateTableASOperation;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.operations.QueryOperation;
import org.apache.flink.table.operations.SinkModifyOperation;
import org.apache.flink.table.operations.StatementSetOperation;
import org.apache.flink.table.operations.ddl.CreateDatabaseOperation;
import org.apache.flink.util.ExceptionUtils;

/**
 * Executes a script's statements for as long as they change nothing outside this JVM. It judges the operation that
 * Flink has parsed, and never the text. An operation that it does not know is not executed.
 */
final class SqlPreflight {
    /** A statement has been left out, so only the syntax of the rest can be checked. */
    boolean isBehind;

    private final TableEnvironmentImpl tables;
    private final SinkNames sinks;
    private boolean hasStandIn;

    SqlPreflight(TableEnvironmentImpl tables, SinkNames sinks) {
        this.sinks = sinks;
        this.tables = tables;
    }

    void take(String statement) throws Exception {
        try {
            List parsed = tables.getParser().parse(statement);
            if (isBehind) return;
            Operation operation = (Operation) parsed.get(0);
            sinks.expect(operation);
            if (changesNothing(operation)) tables.executeInternal(operation);
            else isBehind = !existsAlready(operation) && !standIn(operation);
        } catch (RuntimeException failure) {
            if (failure instanceof SqlParserException || !(isBehind || ConnectorBlocker.hasCaused(failure) || blamesStandIn(failure))) throw failure;
            isBehind = true;
        }
    }

    /** Starting a job counts as no change, since the preflight's environment only plans it. */
    private boolean changesNothing(Object operation) throws Exception {
        if (operation instanceof StatementSetOperation) {
            for (Object each : ((StatementSetOperation) operation).getOperations()) {
                if (!changesNothing(each)) return false;
            }
            return true;
        }
        if (operation instanceof SinkModifyOperation)
            return !((SinkModifyOperation) operation).isDelete() && !((SinkModifyOperation) operation).isUpdate();
        if (operation instanceof CreateTableASOperation)
            return changesNothing(((CreateTableASOperation) operation).getCreateTableOperation());
        if (operation instanceof QueryOperation) return true;
        // By name, because each version of Flink has other classes of these kinds.
        if (is(operation, "(Use|Show|Describe)\\w+|Explain|(Load|Unload)Module|ExecutePlan|(Create|Drop)TempSystemFunction"))
            return true;
        if (is(operation, "(Create|Drop)Catalog|AlterCatalog(Options|Reset|Comment)")) {
            Object store = tables.getConfig().get(Sql.option("table.catalog-store.kind"));
            return store == null || store.equals("generic_in_memory");
        }
        if (is(operation, "(Create|Alter|Drop)Database")) return isInMemory((String) ask(operation, "getCatalogName"));
        ObjectIdentifier target = targetOf(operation);
        return target != null && (says(operation, "isTemporary") || isInMemory(target.getCatalogName()));
    }

    /** For CREATE with IF NOT EXISTS, which then does nothing in the real run either. */
    private boolean existsAlready(Object operation) throws Exception {
        if (!says(operation, "isIgnoreIfExists")) return false;
        if (operation instanceof CreateDatabaseOperation) {
            CreateDatabaseOperation creation = (CreateDatabaseOperation) operation;
            return catalog(creation.getCatalogName()).databaseExists(creation.getDatabaseName());
        }
        return is(operation, "Create(Table|View)") && tables.getCatalogManager().getTable(targetOf(operation)).isPresent();
    }

    /**
     * For CREATE with IF NOT EXISTS: a temporary object of the same name lets the rest be planned. A catalog's own connector
     * takes no temporary table, so that one only swallows rows.
     */
    private boolean standIn(Object operation) throws Exception {
        if (!says(operation, "isIgnoreIfExists")) return false;
        CatalogBaseTable object = (CatalogBaseTable) ask(operation, is(operation, "CreateView") ? "getCatalogView" : "getCatalogTable");
        if (object instanceof CatalogTable && !object.getOptions().containsKey("connector"))
            object = ((CatalogTable) object).copy(Collections.singletonMap("connector", "blackhole"));
        if (object != null) tables.getCatalogManager().createTemporaryTable(object, targetOf(operation), true);
        hasStandIn = true;
        return object != null || operation instanceof CreateDatabaseOperation;
    }

    /** A stand-in cannot be read, takes no hint and no partition, and its database cannot be used. */
    private boolean blamesStandIn(Throwable failure) {
        String trace = ExceptionUtils.stringifyException(failure);
        return hasStandIn && (trace.toLowerCase().contains("blackhole") || trace.contains("A database with name"));
    }

    /** The object that a CREATE, ALTER or DROP names, with its catalog. Null for any other operation. */
    private static ObjectIdentifier targetOf(Object operation) throws Exception {
        if (!is(operation, "(Create|Alter|Drop)(Table|View|CatalogFunction|Model)\\w*")) return null;
        for (String kind : new String[] {"Table", "View", "Function", "Model"}) {
            Object target = ask(operation, "get" + kind + "Identifier");
            if (target != null) return (ObjectIdentifier) target;
        }
        return null;
    }

    private Catalog catalog(String name) {
        return (Catalog) tables.getCatalog(name).orElse(null);
    }

    /** True also of a catalog that does not exist, so that Flink gets to say so. */
    private boolean isInMemory(String name) {
        Catalog catalog = catalog(name);
        return catalog == null || catalog.getClass() == GenericInMemoryCatalog.class;
    }

    /** Whether it is one of Flink's own operations, and the pattern matches its name. */
    private static boolean is(Object operation, String pattern) {
        return operation.getClass().getName().matches("org\\.apache\\.flink\\.table\\.operations\\.(\\w+\\.)?(" + pattern + ")Operation");
    }

    private static boolean says(Object operation, String getter) throws Exception {
        return Boolean.TRUE.equals(ask(operation, getter));
    }

    /** Null if the operation has no such getter. */
    private static Object ask(Object operation, String getter) throws Exception {
        for (Method method : operation.getClass().getMethods()) {
            if (method.getName().equals(getter)) return method.invoke(operation, new Object[0]);
        }
        return null;
    }
}
