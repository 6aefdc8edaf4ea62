import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamingJobGraphGenerator;

/** How a snapshot fits a new job: which state each operator gets, and what is certain to fail. src/flink/verdicts.ts puts it into words. */
final class Fit {
    /** For one stateful operator. */
    static final class Verdict {
        public String name;
        /** kept, other input, new or dropped. */
        public String is;
        public long bytes;
        public String details = "";
        public Collection sources = Collections.emptyList();
        public Collection sinks = Collections.emptyList();
        /** Set for dropped state that no general permission covers. */
        public boolean mustBeNamed;
        String id;
    }

    final List verdicts = new ArrayList();
    /** Each is a sentence. */
    final List obstacles = new ArrayList();
    /** By the id of a new operator: the id under which the snapshot has its state. */
    final Map oldIds = new LinkedHashMap();

    private final Snapshot snapshot;
    private final Operators job;
    /** The old operators, by their ids in the snapshot. */
    private final Map owners = new HashMap();

    /** Without {@code olds}, state goes by ids alone. With {@code byPlace}, also by those that a SQL script has without our uids. */
    Fit(Snapshot snapshot, List olds, Operators job, boolean isSameScript, boolean byPlace) throws Exception {
        this.snapshot = snapshot;
        this.job = job;
        Map ids = new HashMap();
        for (Object each : olds) {
            Operator old = (Operator) each;
            String id = snapshot.states.containsKey(old.id) ? old.id : old.place;
            if (!snapshot.states.containsKey(id)) continue;
            owners.put(id, old);
            ids.put(old, id);
        }
        Map predecessors = new Matching(olds, job.all, isSameScript).predecessors;
        for (Object each : job.all) {
            Operator operator = (Operator) each;
            String id = idFor(operator, (String) ids.get(predecessors.get(operator)), byPlace);
            if (id != null) oldIds.put(operator.id, id);
            judge(operator, (Operator) owners.get(id), stateOf(operator));
        }
        for (Object id : snapshot.states.keySet()) {
            if (!oldIds.containsValue(id)) drop((String) id, (OperatorState) snapshot.states.get(id));
        }
        for (Object each : job.all) checkFinished((Operator) each);
    }

    private String idFor(Operator operator, String ofPredecessor, boolean byPlace) {
        String hash = operator.node.getUserHash() == null ? null : operator.node.getUserHash().toLowerCase();
        if (snapshot.states.containsKey(hash)) return hash;
        if (ofPredecessor != null) return ofPredecessor;
        if (isOwnerless(operator.id)) return operator.id;
        return byPlace && isOwnerless(operator.place) ? operator.place : null;
    }

    private boolean isOwnerless(String id) {
        return snapshot.states.containsKey(id) && !owners.containsKey(id);
    }

    private OperatorState stateOf(Operator operator) {
        return (OperatorState) snapshot.states.get(oldIds.get(operator.id));
    }

    private Verdict add(String is, String id, Operator operator, long bytes) {
        Verdict verdict = new Verdict();
        verdict.id = id;
        verdict.is = is;
        verdict.bytes = bytes;
        verdict.name = Operator.nameOf(operator == null ? "Operator" : operator.kind, id);
        if (operator != null) {
            verdict.details = operator.details;
            verdict.sources = operator.sources;
            verdict.sinks = operator.sinks;
        }
        verdicts.add(verdict);
        return verdict;
    }

    private void judge(Operator operator, Operator old, OperatorState state) throws Exception {
        if (state == null) {
            if (operator.inputs.isEmpty() || operator.node.getStateKeySerializer() != null) add("new", operator.id, operator, 0);
            return;
        }
        checkParallelism(operator, state);
        if (!Snapshot.hasState(state)) return;
        boolean hasOtherInput = old != null && old.identity.equals(operator.identity) && !old.input.equals(operator.input);
        add(hasOtherInput && operator.role == Operator.Role.QUERY ? "other input" : "kept", operator.id, operator, state.getStateSize());
    }

    private void drop(String id, OperatorState state) {
        if (!Snapshot.hasState(state)) return;
        Operator old = (Operator) owners.get(id);
        Verdict verdict = add("dropped", id, old, state.getStateSize());
        if (old == null && !Snapshot.namesOf(state).isEmpty()) verdict.details = "with the state " + String.join(", ", Snapshot.namesOf(state));
        if (old == null || old.role != Operator.Role.SOURCE) return;
        for (Object each : job.all) verdict.mustBeNamed |= !Collections.disjoint(((Operator) each).sources, old.sources);
    }

    private void checkParallelism(Operator operator, OperatorState state) throws Exception {
        String name = Operator.nameOf(operator.kind, operator.id);
        int fixed = state.getMaxParallelism();
        int declared = ((Integer) Operators.valueOf(operator.node, "maxParallelism")).intValue();
        if (operator.node.getParallelism() > fixed)
            obstacles.add("Parallelism " + operator.node.getParallelism() + " is above the max parallelism of " + name + ", " + fixed + ", which its state fixes.");
        else if (declared > 0 && declared != fixed && operator.node.getStateKeySerializer() != null)
            obstacles.add("The max parallelism of " + name + " is " + declared + ", but its state fixes it at " + fixed + ".");
    }

    private boolean isFinished(Operator operator) {
        return stateOf(operator) != null && stateOf(operator).isFullyFinished();
    }

    /** Flink restores a task only if all its operators have finished or none has, and runs nothing before one that has. */
    private void checkFinished(Operator operator) {
        for (int n = 0; n < operator.inputs.size(); n++) {
            Operator input = (Operator) operator.inputs.get(n);
            if (isFinished(input) == isFinished(operator)) continue;
            String before = Operator.nameOf(input.kind, input.id);
            String after = Operator.nameOf(operator.kind, operator.id);
            if (isFinished(operator)) obstacles.add(before + " would feed " + after + ", which has finished.");
            else if (StreamingJobGraphGenerator.isChainable((StreamEdge) operator.node.getInEdges().get(n), job.graph))
                obstacles.add(after + " would be chained to " + before + ", which has finished.");
        }
    }

    /** Whether Flink, left to itself, would do anything else with the snapshot. */
    boolean needsRewrite() {
        for (Object id : snapshot.states.keySet()) {
            if (!id.equals(oldIds.get(id))) return true;
        }
        return oldIds.size() > snapshot.states.size();
    }

    /** Whether the job would get the same state without our uids. */
    boolean isByPlace() {
        for (Object each : job.all) {
            Operator operator = (Operator) each;
            Object wanted = oldIds.get(operator.id);
            if (wanted == null ? snapshot.states.containsKey(operator.place) : !wanted.equals(operator.place)) return false;
        }
        return true;
    }
}
