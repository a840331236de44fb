enum Op { Push, PushId, Add, Subtract, Multiply = 8, Square, Halt };

struct Stack
{
    int items[8];
    int top;
};

void PushOn(inout Stack s, int value) { s.items[s.top++] = value; }
int PopOff(inout Stack s) { return s.items[--s.top]; }

StructuredBuffer<int> program;
RWStructuredBuffer<int> results;

[numthreads(16, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    Stack stack = (Stack)0;
    int pc = 0;
    bool running = true;
    do
    {
        int op = program[pc++];
        switch ((Op)op)
        {
        case Op::Push: PushOn(stack, program[pc++]); break;
        case Op::PushId: PushOn(stack, id); continue;
        case Op::Add:
        case Op::Subtract:
        {
            int right = PopOff(stack);
            stack.items[stack.top - 1] += op == (int)Op::Add ? right : -right;
            break;
        }
        case Op::Square:
            PushOn(stack, stack.items[stack.top - 1]);
            // Falls through.
        case Op::Multiply:
        {
            int right = PopOff(stack);
            stack.items[stack.top - 1] *= right;
            break;
        }
        default: running = false; break;
        }
    } while (running);
    results[id] = PopOff(stack);
}
