import sys

if __name__ == "__main__":
    from labkin_workers.consumer import main

    main(attached="--attached" in sys.argv)
