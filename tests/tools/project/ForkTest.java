import static org.junit.Assert.assertNull;

import org.junit.Test;

public class ForkTest {
    @Test
    public void runsInAProcessOfItsOwn() {
        System.out.println("The tests run on " + System.getProperty("java.vm.name"));
        assertNull(System.getProperty("ant.home"));
    }
}
