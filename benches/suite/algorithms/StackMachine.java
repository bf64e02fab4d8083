/** An interpreter's loop: one large switch over an enum, and state in fields. */
public class StackMachine implements Workload {
    enum Op { PUSH, LOAD, STORE, ADD, MUL, REM, XOR, LESS, JUMP_IF, DUP, HALT }

    record Instruction(Op op, int operand) {}

    private final long[] stack = new long[16], variables = new long[4];
    private int top;

    public long run(int size) {
        String text = "LOAD 0,DUP 0,MUL 0,LOAD 1,XOR 0,PUSH 1000003,REM 0,STORE 1,"
            + "LOAD 0,PUSH 1,ADD 0,DUP 0,STORE 0,PUSH 10000,LESS 0,JUMP_IF 0,HALT 0";
        Instruction[] program = java.util.Arrays.stream(text.split(",")).map(line -> line.split(" "))
            .map(words -> new Instruction(Op.valueOf(words[0]), Integer.parseInt(words[1]))).toArray(Instruction[]::new);
        variables[1] = 0;
        for (int pass = 0; pass < size; pass++) {
            variables[0] = 0;
            execute(program);
        }
        return variables[1];
    }

    private void execute(Instruction[] program) {
        for (int pc = 0; ; ) {
            Instruction next = program[pc++];
            switch (next.op) {
                case PUSH -> stack[top++] = next.operand;
                case LOAD -> stack[top++] = variables[next.operand];
                case STORE -> variables[next.operand] = stack[--top];
                case ADD -> stack[top - 2] += stack[--top];
                case MUL -> stack[top - 2] *= stack[--top];
                case REM -> stack[top - 2] %= stack[--top];
                case XOR -> stack[top - 2] ^= stack[--top];
                case LESS -> stack[top - 2] = stack[top - 2] < stack[--top] ? 1 : 0;
                case JUMP_IF -> pc = stack[--top] != 0 ? next.operand : pc;
                case DUP -> stack[top] = stack[top++ - 1];
                case HALT -> { return; }
            }
        }
    }
}
