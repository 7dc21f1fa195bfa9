import java.nio.file.Files;
import java.nio.file.Path;

/** With an argument, it runs a virtual thread. Then it writes `ready` and sleeps. */
public class Virtual {
    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            // By reflection, so that an older compiler will do.
            Runnable nothing = () -> {};
            ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, nothing)).join();
        }
        Files.createFile(Path.of("ready"));
        Thread.sleep(600_000);
    }
}
