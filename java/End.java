import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;

/** A source or a sink of a job. The public fields are stored as JSON, and src/launch/traits.ts judges them. */
final class End {
    /** The tables that it reads or writes, or else its operator's name. */
    public String name;
    public String code;
    public boolean isSource;
    public boolean isBounded;
    /** Of a sink that can be told one, such as Kafka's. */
    public String guarantee;

    static List allOf(Operators job) throws Exception {
        List ends = new ArrayList();
        for (Object each : job.all) {
            Operator operator = (Operator) each;
            if (operator.inputs.isEmpty() || operator.node.getOutEdges().isEmpty()) ends.add(of(operator));
        }
        return ends;
    }

    private static End of(Operator operator) throws Exception {
        Object code = Operators.innermostOf(operator.node);
        End end = new End();
        end.isSource = operator.inputs.isEmpty();
        Iterable tables = end.isSource ? operator.sources : operator.sinks;
        end.name = tables.iterator().hasNext() ? String.join(", ", tables) : SqlOperators.withoutNumbers(operator.node.getOperatorName());
        end.code = Operators.codeOf(operator.node);
        end.isBounded = end.isSource && isBounded(code);
        for (String field : new String[] {"deliveryGuarantee", "semantic"}) {
            Object guarantee = Operators.valueOf(code, field);
            if (guarantee instanceof Enum) end.guarantee = ((Enum) guarantee).name();
        }
        return end;
    }

    /** A generator calls itself bounded even if it counts to the largest long. The older interface does not say at all. */
    private static boolean isBounded(Object source) throws Exception {
        if (!(source instanceof Source)) {
            String name = source == null ? "" : source.getClass().getSimpleName();
            if (name.equals("DataGeneratorSource")) return Operators.valueOf(source, "numberOfRows") != null;
            return name.matches("(FromElements|FromIterator|InputFormatSource)Function|StatefulSequenceSource");
        }
        Object numbers = Operators.valueOf(source, "numberSource");
        Object last = Operators.valueOf(numbers == null ? source : numbers, "to");
        boolean isEndless = last instanceof Long && ((Long) last).longValue() > Long.MAX_VALUE / 2;
        return ((Source) source).getBoundedness() == Boundedness.BOUNDED && !isEndless;
    }
}
