import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.streaming.api.graph.StreamEdge;

/**
 * Says what the operators of a SQL job are, from the planner's descriptions, such as
 * {@code [3]:GroupAggregate(groupBy=[k], select=[k, SUM(v) AS total])}. Aliases and the planner's numbers do not count.
 */
final class SqlOperators {
    private static final Pattern PLANNED = Pattern.compile("(?s)\\[\\d+\\]:(\\w+)(?:\\((.*)\\))?\\s*");
    private static final Pattern TABLE = Pattern.compile("^\\[([^,\\]]*), ([^,\\]]*), ([^,\\]]*)");

    /** These keep no state that a query's result depends on. */
    private static final String STATELESS = "(Python|Async)?(Calc|Correlate)|WatermarkAssigner|MiniBatchAssigner|DropUpdateBefore|Expand|LookupJoin|WindowTableFunction|ConstraintEnforcer|StreamRecordTimestampInserter|Values";
    /** These keep what they have computed. Any other keeps the rows that it gets. */
    private static final String AGGREGATES = "(Python|Local|Global|Incremental)?(Group|Window|GroupWindow|GroupTable)Aggregate";

    private final boolean isScript;
    private final Map columns = new HashMap();
    /** The tables that a connector's operators read, for those that come before the scan. */
    private final Map scanned = new HashMap();

    SqlOperators(List all, boolean isScript) {
        this.isScript = isScript;
        for (int n = all.size() - 1; n >= 0; n--) {
            Operator operator = (Operator) all.get(n);
            Matcher planned = plannedAs(operator);
            String table = planned == null ? null : tableOf(planned);
            if (table != null && planned.group(1).equals("Sink")) operator.sinks.add(table);
            if (table != null && planned.group(1).equals("TableSourceScan")) scanned.put(operator, table);
            for (Object input : operator.inputs) {
                ((Operator) input).sinks.addAll(operator.sinks);
                if (scanned.containsKey(operator)) scanned.put(input, scanned.get(operator));
            }
        }
    }

    private static Matcher plannedAs(Operator operator) {
        String description = String.valueOf(operator.node.getOperatorDescription());
        // Flink 2 has other words for the same.
        Matcher planned = PLANNED.matcher(description.replace(" RANG BETWEEN", " RANGE BETWEEN").replace(", outputInsertOnly=[false]", ""));
        return planned.matches() ? planned : null;
    }

    private static String tableOf(Matcher planned) {
        String table = (String) Columns.attributesOf(planned.group(2)).get("table");
        if (table == null) return null;
        Matcher parts = TABLE.matcher(table);
        String path = parts.find() ? parts.group(1) + "." + parts.group(2) + "." + parts.group(3) : table;
        return path.replaceFirst("^default_catalog\\.default_database\\.", "").replaceAll("\\$\\d+\\*", "*");
    }

    static String withoutNumbers(String name) {
        return name.replaceAll("\\[\\d+\\]", "");
    }

    /** False for an operator that is not SQL's. Those that feed it have been described. */
    boolean describe(Operator operator) throws Exception {
        Matcher planned = plannedAs(operator);
        if (planned == null && !isScript) return false;
        operator.isSql = true;
        List inputs = new ArrayList();
        for (Object each : operator.inputs) {
            Operator input = (Operator) each;
            operator.sources.addAll(input.sources);
            if (input.kind.matches(STATELESS)) operator.foundations.addAll(input.foundations);
            else operator.foundations.add(input);
            inputs.add(input.input);
        }
        // The order of a union's branches means nothing.
        Collections.sort(inputs);
        operator.input = String.join(" ", inputs);
        String before = operator.input;
        if (scanned.containsKey(operator)) describeSource(operator, planned);
        else if (planned == null || planned.group(1).equals("Sink")) describeSink(operator);
        else describeQuery(operator, planned.group(1), Columns.attributesOf(planned.group(2)));
        if (!operator.input.equals(before)) operator.input = Operator.digest(operator.input);
        return true;
    }

    /** A source is its table, whatever the queries have pushed down into it. */
    private void describeSource(Operator operator, Matcher planned) throws Exception {
        String table = (String) scanned.get(operator);
        Map attributes = Columns.attributesOf(planned == null ? null : planned.group(2));
        operator.role = Operator.Role.SOURCE;
        operator.kind = operator.inputs.isEmpty() ? "Source" : "Reader";
        operator.details = "";
        operator.sources.add(table);
        operator.identity = Operator.digest(table + " " + Operators.codeOf(operator.node));
        operator.input = table + String.valueOf(attributes.get("table")).replaceAll("(?s)^.*?(filter=\\[[^\\]]+\\]|$).*", "$1");
        columns.put(operator, Columns.ofTable(table, (String) attributes.get("fields"), typesOf(operator)));
    }

    /** A sink keeps what it has yet to commit, whatever feeds it. */
    private void describeSink(Operator operator) throws Exception {
        String name = withoutNumbers(operator.node.getOperatorName());
        operator.role = Operator.Role.SINK;
        operator.kind = name.contains("Committer") ? "Committer" : "Sink";
        operator.details = name;
        operator.identity = Operator.digest(operator.sinks + name + Operators.codeOf(operator.node) + targetOf(operator));
        columns.put(operator, new Columns());
    }

    /** The planner does not name the table of a connector that builds its own operators, so that connector's writer is asked. */
    private static String targetOf(Operator operator) throws Exception {
        Object code = Operators.innermostOf(operator.node);
        Object folder = Operators.valueOf(Operators.valueOf(code, "bucketsBuilder"), "basePath");
        Object target = folder != null ? folder : Operators.valueOf(code, "fullTableName");
        return target == null ? "" : target.toString();
    }

    private void describeQuery(Operator operator, String kind, Map attributes) throws Exception {
        Columns in = inputOf(operator);
        Set foundations = new TreeSet();
        for (Object each : operator.foundations) foundations.add(((Operator) each).identity);
        List types = typesOf(operator);
        String kept = kind.matches(AGGREGATES) ? types.toString() : in.origins() + types;
        String sinks = kind.equals("SinkMaterializer") ? operator.sinks.toString() : "";
        operator.role = Operator.Role.QUERY;
        operator.kind = kind;
        operator.details = detailsOf(attributes);
        operator.hasTtl = hasTtl(Operators.innermostOf(operator.node));
        operator.identity = Operator.digest(kind + in.meaningOf(attributes, false) + kept + foundations + sinks);
        // A projection changes no row's fate, and the columns that an operator uses are in their own meanings.
        if (!kind.endsWith("Calc")) operator.input += kind + in.meaningOf(attributes, true) + (kind.matches(AGGREGATES + "|" + STATELESS) ? "" : in.exact());
        else if (attributes.containsKey("where")) operator.input += in.exact((String) attributes.get("where"));
        columns.put(operator, in.after(attributes, types));
    }

    /** The planner gives each kind of operator the time to live in a field of its own. */
    private static boolean hasTtl(Object code) throws Exception {
        for (String name : new String[] {"stateRetentionTime", "leftStateRetentionTime", "rightStateRetentionTime", "ttlConfig"}) {
            Object ttl = Operators.valueOf(code, name);
            if (ttl instanceof StateTtlConfig ? ((StateTtlConfig) ttl).isEnabled() : ttl != null && ((Long) ttl).longValue() > 0) return true;
        }
        return false;
    }

    private static String detailsOf(Map attributes) {
        for (String name : new String[] {"where", "key", "partitionBy", "select"}) {
            if (attributes.containsKey(name)) return (String) attributes.get(name);
        }
        return "";
    }

    /** The two inputs of a join stand side by side. Several edges into one input are a union. */
    private Columns inputOf(Operator operator) {
        Columns[] sides = {null, null, null};
        List edges = operator.node.getInEdges();
        for (int n = 0; n < edges.size(); n++) {
            int side = Math.min(((StreamEdge) edges.get(n)).getTypeNumber(), 2);
            Columns more = (Columns) columns.get(operator.inputs.get(n));
            if (more != null) sides[side] = sides[side] == null ? more : sides[side].union(more);
        }
        if (sides[1] == null || sides[2] == null) return sides[0] == null ? new Columns() : sides[0];
        return sides[1].beside(sides[2]);
    }

    private static List typesOf(Operator operator) throws Exception {
        List types = new ArrayList();
        Object found = Operators.valueOf(operator.node.getTypeSerializerOut(), "types");
        if (found instanceof Object[]) {
            for (Object type : (Object[]) found) types.add(type.toString().replaceAll(" \\*\\w+TIME\\*", ""));
        }
        return types;
    }
}
