// Runs actor_core on test_inputs.hex and compares every output bit with test_outputs.hex:
//     iverilog -o bench actor_core.v actor_bench.v && vvp bench
module actor_bench;
`include "actor_sizes.vh"
    reg clk = 0, reset = 1, in_valid = 0, start = 0;
    reg [6:0] in_index = 0;
    reg [15:0] in_value = 0;
    wire busy, out_valid;
    wire [6:0] out_index;
    wire [15:0] out_value;
    actor_core core (clk, reset, in_valid, in_index, in_value, start, busy, out_valid, out_index, out_value);

    reg [15:0] inputs [0:TEST_VECTORS*INPUTS-1];
    reg [15:0] expected [0:TEST_VECTORS*OUTPUTS-1];
    integer vector, i, received, cycles, most_cycles = 0, mismatches = 0;

    task tick;
        begin
            #5 clk = 1;
            #5 clk = 0;
            cycles = cycles + 1;
        end
    endtask

    initial begin
        $readmemh("test_inputs.hex", inputs);
        $readmemh("test_outputs.hex", expected);
        tick;
        reset = 0;
        for (vector = 0; vector < TEST_VECTORS; vector = vector + 1) begin
            cycles = 0;
            in_valid = 1;
            for (i = 0; i < INPUTS; i = i + 1) begin
                in_index = i;
                in_value = inputs[vector*INPUTS + i];
                start = i == INPUTS - 1;
                tick;
            end
            {in_valid, start} = 0;
            received = 0;
            while (busy === 1'b1 && cycles < 2 * WEIGHTS) begin
                tick;
                if (out_valid) begin
                    if (out_index !== received || out_value !== expected[vector*OUTPUTS + received])
                        mismatches = mismatches + 1;
                    received = received + 1;
                end
            end
            if (received != OUTPUTS) mismatches = mismatches + 1;
            if (cycles > most_cycles) most_cycles = cycles;
        end
        $display("vectors %0d mismatches %0d cycles %0d", TEST_VECTORS, mismatches, most_cycles);
        $finish;
    end
endmodule
