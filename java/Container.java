import java.io.BufferedReader;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What Linux says of this JVM's container now. YARN starts each container as a session, and counts the same memory. */
final class Container {
    /** A place in /proc/PID/stat, after the process's name. */
    private static final int SESSION = 3;
    /** The JVM puts its heap, and nothing else, below this address, so that it can compress its pointers. */
    private static final long HEAP_LIMIT = 32L << 30;

    /** The resident bytes of all processes, less those of this JVM's heap. */
    long outsideHeap;
    /** The part of that which other processes have, such as Python's. */
    long children;
    /** By thread: for how many nanoseconds it has run, or waited for a core. On a crowded node, most of that is waiting. */
    private final Map demands = new HashMap();

    /** `heapInUse` is known to be resident, wherever the heap lies. */
    Container(long heapInUse) {
        List own = linesOf("self/stat");
        if (own.isEmpty()) return;
        String ownId = ((String) own.get(0)).split(" ")[0];
        String session = fieldsOf(own)[SESSION];
        for (String id : new File("/proc").list()) {
            if (!Character.isDigit(id.charAt(0))) continue;
            String[] fields = fieldsOf(linesOf(id + "/stat"));
            if (fields.length <= SESSION || !fields[SESSION].equals(session)) continue;
            noteDemands(id);
            if (!id.equals(ownId)) children += resident(id);
        }
        outsideHeap = resident("self") - Math.max(residentHeap(), heapInUse) + children;
    }

    private void noteDemands(String id) {
        String[] threads = new File("/proc/" + id + "/task").list();
        for (int n = 0; threads != null && n < threads.length; n++) {
            for (Object line : linesOf(id + "/task/" + threads[n] + "/schedstat")) {
                String[] times = ((String) line).split(" ");
                demands.put(threads[n], Long.valueOf(Long.parseLong(times[0]) + Long.parseLong(times[1])));
            }
        }
    }

    /** The milliseconds for which its threads have wanted a core since then, or -1 if Linux does not say. */
    long demandSince(Container earlier) {
        long nanos = 0;
        for (Object thread : demands.keySet()) {
            Long before = (Long) earlier.demands.get(thread);
            nanos += Math.max(((Long) demands.get(thread)).longValue() - (before == null ? 0 : before.longValue()), 0);
        }
        return nanos == 0 ? -1 : nanos / 1000000;
    }

    /** None for a process that has ended meanwhile, or that is hidden. */
    private static List linesOf(String path) {
        try {
            return Files.readAllLines(Paths.get("/proc/" + path, new String[0]), StandardCharsets.ISO_8859_1);
        } catch (IOException gone) {
            return Collections.emptyList();
        }
    }

    private static String[] fieldsOf(List stat) {
        String line = stat.isEmpty() ? ") " : (String) stat.get(stat.size() - 1);
        return line.substring(line.lastIndexOf(')') + 2).split(" ");
    }

    private static long bytesIn(String line) {
        return 1024 * Long.parseLong(line.replaceAll("\\D", ""));
    }

    private static long resident(String id) {
        for (Object line : linesOf(id + "/status")) if (((String) line).startsWith("VmRSS:")) return bytesIn((String) line);
        return 0;
    }

    /** Linux lists mappings by address, and works each out as it is read. So reading ends after the heap. */
    private static long residentHeap() {
        long bytes = 0;
        try {
            BufferedReader reader = new BufferedReader(new FileReader("/proc/self/smaps"));
            try {
                for (String line = reader.readLine(); line != null; line = reader.readLine()) {
                    if (line.startsWith("Rss:")) bytes += bytesIn(line);
                    else if (line.matches("[0-9a-f]+-.*") && Long.parseUnsignedLong(line.split("-")[0], 16) >= HEAP_LIMIT) break;
                }
            } finally {
                reader.close();
            }
        } catch (IOException unreadable) {
            return 0;
        }
        return bytes;
    }
}
