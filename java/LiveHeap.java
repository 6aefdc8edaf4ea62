import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.Arrays;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;

/**
 * How much of the heap is live. With plenty of heap, a collector lets old garbage pile up for hours. So before a new peak
 * counts, G1 is asked for a cycle of marking, which runs beside the program. Any other collector is taken at its word.
 */
final class LiveHeap {
    private static final long MIB = 1 << 20;
    /** The advice is the same for anything less. */
    private static final long SMALL = 128 * MIB;
    /** What a cycle gets, to free the regions that hold nothing live. */
    private static final long MARKING = 15 * Lease.SECOND;
    /** A cycle's work grows with the live heap. So it rests for as many seconds as that has of these, which costs about 1% of a core. */
    private static final long PER_SECOND = 2 * MIB;
    private static final String INTERVAL = "G1PeriodicGCInterval";

    private long markedAt = Lease.now() - 1000000 * Lease.SECOND;
    /** The least that has been seen since a cycle began, or 0 once that has been given. */
    private long least;

    /** All of the heap but Eden has outlived a collection. Some of it may have died since. */
    static long survivors() {
        long bytes = 0;
        for (Object each : ManagementFactory.getMemoryPoolMXBeans()) {
            MemoryPoolMXBean pool = (MemoryPoolMXBean) each;
            if (pool.getType() == MemoryType.HEAP && !pool.getName().contains("Eden")) bytes += pool.getUsage().getUsed();
        }
        return bytes;
    }

    /** No less than is live now, or 0 while a figure above the known `peak` is in doubt. Call it every few seconds. */
    long measure(long peak) {
        long now = Lease.now();
        long bytes = survivors();
        if (least > 0) {
            markAfter(0);
            least = Math.min(least, bytes);
            if (now < markedAt + MARKING) return 0;
            bytes = least;
            least = 0;
            return bytes;
        }
        // A heap that is half full has little to spare, whatever is in it.
        if (bytes <= Math.max(peak, SMALL) || bytes > Runtime.getRuntime().maxMemory() / 2 || !canMark()) return bytes;
        if (now < markedAt + Math.max(peak, SMALL) / PER_SECOND * Lease.SECOND) return 0;
        markedAt = now;
        least = bytes;
        markAfter(Lease.SECOND);
        return 0;
    }

    /** Java 12 has brought these options. A user who has set them keeps them. */
    private static boolean canMark() {
        return option("UseG1GC").equals("true") && option(INTERVAL).equals("0") && option("G1PeriodicGCInvokesConcurrent").equals("true");
    }

    /** G1 begins a cycle whenever it has not collected for so long. 0 turns that off. */
    private static void markAfter(long millis) {
        diagnose("setVMOption", new String[] {INTERVAL, String.valueOf(millis)});
    }

    private static String option(String name) {
        CompositeData found = (CompositeData) diagnose("getVMOption", new String[] {name});
        return found == null ? "" : (String) found.get("value");
    }

    /** Null if this JVM has no such bean or option. */
    private static Object diagnose(String operation, String[] words) {
        String[] types = new String[words.length];
        Arrays.fill(types, String.class.getName());
        try {
            ObjectName bean = new ObjectName("com.sun.management:type=HotSpotDiagnostic");
            return ManagementFactory.getPlatformMBeanServer().invoke(bean, operation, words, types);
        } catch (Exception unknown) {
            return null;
        }
    }
}
