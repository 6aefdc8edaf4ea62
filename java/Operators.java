import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;
import org.apache.flink.streaming.api.graph.StreamNode;

/** The operators of a job that is being planned, each after those that feed it. */
final class Operators {
    final StreamGraph graph;
    final List all = new ArrayList();

    private final Map byNode = new LinkedHashMap();

    /** In a SQL script, each operator that has no uid gets one from what it is. */
    Operators(StreamGraph graph, boolean isScript) throws Exception {
        this.graph = graph;
        for (Object node : graph.getStreamNodes()) add((StreamNode) node);
        readIds();
        for (Object each : all) ((Operator) each).place = ((Operator) each).id;
        SqlOperators sql = new SqlOperators(all, isScript);
        for (Object each : all) {
            if (!sql.describe((Operator) each)) describe((Operator) each);
        }
        for (Object each : all) noteOrder((Operator) each);
        if (isScript) giveUids();
    }

    private Operator add(StreamNode node) {
        Operator operator = (Operator) byNode.get(Integer.valueOf(node.getId()));
        if (operator != null) return operator;
        operator = new Operator();
        byNode.put(Integer.valueOf(node.getId()), operator);
        operator.node = node;
        operator.hasOwnUid = node.getTransformationUID() != null;
        for (Object edge : node.getInEdges())
            operator.inputs.add(add(graph.getStreamNode(Integer.valueOf(((StreamEdge) edge).getSourceId()))));
        all.add(operator);
        return operator;
    }

    private void readIds() {
        Map hashes = new StreamGraphHasherV2().traverseStreamGraphAndGenerateHashes(graph);
        for (Object id : hashes.keySet())
            ((Operator) byNode.get(id)).id = new OperatorID((byte[]) hashes.get(id)).toHexString();
    }

    /** An operator of a program in Java, Scala or Python. */
    private void describe(Operator operator) throws Exception {
        StreamNode node = operator.node;
        String code = codeOf(node);
        operator.role = operator.inputs.isEmpty() ? Operator.Role.SOURCE : Operator.Role.QUERY;
        operator.kind = SqlOperators.withoutNumbers(node.getOperatorName());
        operator.details = operator.hasOwnUid ? "uid " + node.getTransformationUID() : code;
        operator.outline = Operator.digest(operator.kind + classOf(node.getStateKeySerializer()) + classOf(node.getTypeSerializerOut()));
        operator.identity = Operator.digest(operator.outline + code);
        List inputs = new ArrayList();
        for (Object each : operator.inputs) {
            inputs.add(((Operator) each).identity + ((Operator) each).input);
            operator.sources.addAll(((Operator) each).sources);
        }
        operator.input = Operator.digest(inputs);
        if (inputs.isEmpty()) operator.sources.add(operator.kind);
    }

    private static String classOf(Object value) {
        // The numbers of lambdas and of anonymous classes change with any edit of their file.
        return value == null ? "" : value.getClass().getName().replaceAll("\\$\\$Lambda.*|\\$\\d+", "\\$");
    }

    /** The class of the user's function, source or sink, if the operator wraps one. */
    static String codeOf(StreamNode node) throws Exception {
        return classOf(innermostOf(node));
    }

    static Object innermostOf(StreamNode node) throws Exception {
        Object code = node.getOperatorFactory();
        for (String name : new String[] {"operator", "userFunction", "function", "source", "sink"}) {
            Object inner = valueOf(code, name);
            if (inner != null) code = inner;
        }
        return code;
    }

    /** Null if the object has no such field. */
    static Object valueOf(Object object, String name) throws Exception {
        for (Class type = object == null ? null : object.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) return Program.field(type, name).get(object);
            }
        }
        return null;
    }

    private void noteOrder(Operator operator) {
        if (operator.isSql) return;
        operator.order = countAlike(operator, true) + "/" + countAlike(operator, false);
    }

    private int countAlike(Operator operator, boolean upstream) {
        Set seen = new HashSet();
        List open = new ArrayList();
        open.add(operator.node);
        int count = 0;
        while (!open.isEmpty()) {
            StreamNode node = (StreamNode) open.remove(open.size() - 1);
            for (Object edge : upstream ? node.getInEdges() : node.getOutEdges()) {
                int id = upstream ? ((StreamEdge) edge).getSourceId() : ((StreamEdge) edge).getTargetId();
                Operator other = (Operator) byNode.get(Integer.valueOf(id));
                if (!seen.add(other)) continue;
                open.add(other.node);
                if (other.identity.equals(operator.identity)) count++;
            }
        }
        return count;
    }

    /** Operators with one identity are told apart by their rows and their sinks. Only those that are alike in all are numbered. */
    private void giveUids() throws Exception {
        Map alike = new HashMap();
        for (Object each : all) alike.put(((Operator) each).identity, Boolean.valueOf(alike.containsKey(((Operator) each).identity)));
        Set taken = new HashSet();
        for (Object each : all) {
            Operator operator = (Operator) each;
            String uid = operator.kind + " " + operator.identity;
            if (Boolean.TRUE.equals(alike.get(operator.identity))) uid += " " + Operator.digest(operator.input + operator.sinks);
            while (!taken.add(uid)) uid += "+";
            setUid(operator, uid);
        }
        readIds();
    }

    /** For a snapshot whose ids come from the operators' places, and cannot be changed. */
    void removeUids() throws Exception {
        for (Object each : all) setUid((Operator) each, null);
        readIds();
    }

    private static void setUid(Operator operator, String uid) throws Exception {
        if (!operator.hasOwnUid) Program.field(StreamNode.class, "transformationUID").set(operator.node, uid);
    }

    /** Changes with the form of any record that one operator sends to another. */
    String digestOfRecords() throws Exception {
        Set forms = new TreeSet();
        for (Object each : all) {
            TypeSerializer serializer = ((Operator) each).node.getTypeSerializerOut();
            DataOutputSerializer bytes = new DataOutputSerializer(256);
            if (serializer != null) serializer.snapshotConfiguration().writeSnapshot(bytes);
            forms.add(((Operator) each).place + classOf(serializer) + Operator.digestOf(bytes.getCopyOfBuffer()));
        }
        return Operator.digest(forms);
    }
}
