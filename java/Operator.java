import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;
import org.apache.flink.streaming.api.graph.StreamNode;

/** What one operator of a job is. The public fields are stored as JSON, and every later release reads them. */
final class Operator {
    /** The id under which Flink keeps its state, and the one that it has without a uid from us. */
    public String id;
    public String place;

    /** Whether the program, or a connector, has given it a uid. */
    public boolean hasOwnUid;
    /** Whether Flink's SQL planner has made it, or one of the connectors of a SQL script. */
    public boolean isSql;
    public Role role;

    /** A word for people, such as GroupAggregate, and a few more that tell it from the others. */
    public String kind;
    public String details;

    /** Equal for two operators if one can go on with the other's state. */
    public String identity;
    public boolean hasTtl;
    /** Equal if both get the same rows. */
    public String input;
    /** For an operator of a jar: its name and types, and how many with its identity come before and after it. */
    public String outline;
    public String order;

    /** The tables or the sources that feed it, and the tables or the sinks that it feeds. */
    public Collection sources = new TreeSet();
    public Collection sinks = new TreeSet();

    /** The rest is known only of the job that is being planned. */
    StreamNode node;
    final List inputs = new ArrayList();
    /** The nearest operators before it that keep state or may. Its own state is of no use without theirs. */
    final List foundations = new ArrayList();

    enum Role { SOURCE, QUERY, SINK }

    /** As a refusal names it, and as job.dropState does. */
    static String nameOf(String kind, String id) {
        return kind + " " + id.substring(0, 6);
    }

    static String digest(Object text) throws Exception {
        return digestOf(text.toString().getBytes(StandardCharsets.UTF_8));
    }

    static String digestOf(byte[] bytes) throws Exception {
        return new BigInteger(1, MessageDigest.getInstance("SHA-256").digest(bytes)).toString(36).substring(0, 16);
    }
}
