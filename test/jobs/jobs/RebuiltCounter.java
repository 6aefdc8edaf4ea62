package jobs;

import java.util.Arrays;

/** Another build of Counter, which can be told from it because its label is always "rebuilt". */
public class RebuiltCounter {
    public static void main(String[] args) throws Exception {
        args[Arrays.asList(args).indexOf("--label") + 1] = "rebuilt";
        Counter.main(args);
    }
}
