import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.runtime.util.EnvironmentInformation;

/** Finds, for each operator of a new job, the one of the old job that it is. The surest evidence is used first. */
final class Matching {
    private enum Evidence {
        OWN_UID, UNCHANGED, SAME_ROWS_AND_SINKS, SAME_ROWS, SAME_SINKS, A_COMMON_SINK, ONLY_ONE, SAME_PLACE
    }

    /** By new operator. A source can be the predecessor of several. */
    final Map predecessors = new HashMap();

    private final List olds;
    private final List news;
    private final boolean isSameScript;
    private final boolean isSameShape;
    /** Before 2.2, Flink fails on state that has gained or lost its time to live. */
    private final boolean migratesTtl = !EnvironmentInformation.getVersion().matches("(1\\.\\d+|2\\.[01])\\b.*");

    /** The descriptions of an unchanged script can still differ, between versions of Flink. */
    Matching(List olds, List news, boolean isSameScript) {
        this.olds = new ArrayList(olds);
        this.news = new ArrayList(news);
        this.isSameScript = isSameScript;
        isSameShape = placesOf(olds).equals(placesOf(news));
        for (Evidence evidence : Evidence.values()) pair(evidence);
        for (Object each : news) {
            Operator operator = (Operator) each;
            if (operator.isSql && !operator.hasOwnUid) followInputs(operator, olds);
        }
    }

    private static Set placesOf(List operators) {
        Set places = new HashSet();
        for (Object each : operators) places.add(((Operator) each).place);
        return places;
    }

    /** Pairs the operators that have only each other to choose from. */
    private void pair(Evidence evidence) {
        for (Object each : new ArrayList(news)) {
            List fitting = new ArrayList();
            for (Object old : olds) {
                if (fits((Operator) old, (Operator) each, evidence)) fitting.add(old);
            }
            if (fitting.size() != 1) continue;
            int rivals = 0;
            for (Object other : news) {
                if (fits((Operator) fitting.get(0), (Operator) other, evidence)) rivals++;
            }
            if (rivals > 1) continue;
            predecessors.put(each, fitting.get(0));
            olds.remove(fitting.get(0));
            news.remove(each);
        }
    }

    private boolean fits(Operator old, Operator next, Evidence evidence) {
        // Whoever changes a uid means another operator.
        if (old.hasOwnUid || evidence == Evidence.OWN_UID) return old.hasOwnUid && old.id.equals(next.id);
        if (old.hasTtl != next.hasTtl && !migratesTtl) return false;
        if (evidence == Evidence.SAME_PLACE) return old.place.equals(next.place) && mayBeRenamed(old, next);
        if (!old.identity.equals(next.identity) || !(old.isSql || old.order.equals(next.order))) return false;
        boolean hasSameRows = old.input.equals(next.input);
        boolean hasSameSinks = new HashSet(old.sinks).equals(new HashSet(next.sinks));
        switch (evidence) {
            case UNCHANGED:
                return old.id.equals(next.id) && hasSameRows && hasSameSinks;
            case SAME_ROWS_AND_SINKS:
                return hasSameRows && hasSameSinks;
            case SAME_ROWS:
                return hasSameRows;
            case SAME_SINKS:
                return hasSameSinks;
            case A_COMMON_SINK:
                return !Collections.disjoint(old.sinks, next.sinks);
            default:
                // A query with other rows and other sinks is another query.
                return !old.isSql || old.role != Operator.Role.QUERY;
        }
    }

    private boolean mayBeRenamed(Operator old, Operator next) {
        if (old.isSql || next.isSql) return isSameScript && old.kind.equals(next.kind);
        return isSameShape || (old.outline.equals(next.outline) && old.order.equals(next.order));
    }

    /** The planner reads a table once or several times as it sees fit. And a sum over sums that start anew would count twice. */
    private void followInputs(Operator operator, List allOlds) {
        if (operator.role == Operator.Role.QUERY && !predecessors.keySet().containsAll(operator.foundations))
            predecessors.remove(operator);
        if (operator.role != Operator.Role.SOURCE || predecessors.containsKey(operator)) return;
        for (Object each : allOlds) {
            Operator old = (Operator) each;
            boolean isBetter = !predecessors.containsKey(operator) || !Collections.disjoint(old.sinks, operator.sinks);
            if (old.identity.equals(operator.identity) && isBetter) predecessors.put(operator, old);
        }
    }
}
